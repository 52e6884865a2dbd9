#include "core/model/kubernetes/containers.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace gangway {
namespace {

void lay_over(JsonView map, Resources& amounts) {
  for (const auto [name, value] : map.members()) {
    if (const auto amount = parse_quantity(trim(value.text()))) amounts.insert_or_assign(std::string(name), *amount);
  }
}

}  // namespace

void Requirements::merge(JsonView resources) {
  lay_over(resources["requests"], requests);
  lay_over(resources["limits"], limits);
}

Resources Requirements::effective() const {
  Resources amounts = requests;
  amounts.insert(limits.begin(), limits.end());
  std::erase_if(amounts, [](const auto& entry) { return entry.second == 0; });
  return amounts;
}

PodResources read_pod_resources(JsonView spec) {
  PodResources pod{.overhead = read_resources(spec["overhead"])};
  pod.pod_level.merge(spec["resources"]);
  for (const JsonView each : spec["initContainers"].items()) {
    const auto role = each["restartPolicy"].str() == "Always" ? Container::Role::kSidecar : Container::Role::kInit;
    pod.containers.emplace_back(Container{role}).resources.merge(each["resources"]);
  }
  for (const JsonView each : spec["containers"].items())
    pod.containers.emplace_back().resources.merge(each["resources"]);
  return pod;
}

Resources total_requests(const PodResources& pod) {
  Resources running;
  Resources sidecars;
  Resources starting;
  for (const Container& container : pod.containers) {
    Resources requests = container.resources.effective();
    if (container.role == Container::Role::kInit) {
      add(requests, sidecars);
      raise(starting, requests);
    } else {
      add(container.role == Container::Role::kSidecar ? sidecars : running, requests);
    }
  }
  add(running, sidecars);
  raise(running, starting);
  for (const auto& [name, amount] : pod.pod_level.effective()) {
    // The pod's own limit stands in only for a resource that no container asks for.
    if (pod.pod_level.requests.contains(name) || !running.contains(name)) running[name] = amount;
  }
  add(running, pod.overhead);
  return running;
}

Resources init_surplus(const PodResources& pod) {
  const auto is_sized_init = [](const Container& container) {
    return container.role == Container::Role::kInit && container.resources != Requirements();
  };
  // Every review comes here, and few pods have such a container.
  if (std::ranges::none_of(pod.containers, is_sized_init)) return {};
  PodResources without = pod;
  std::erase_if(without.containers, is_sized_init);
  return excess(total_requests(pod), total_requests(without));
}

std::optional<Finding> find_bad_quantity(JsonView resources) {
  for (const std::string_view bound : {"requests", "limits"}) {
    for (const auto [name, value] : resources[bound].members()) {
      if (!value || parse_quantity(trim(value.text()))) continue;
      return Finding{Severity::kError, "invalid-quantity", "",
                     fmt::format("{}: \"{}\" is not an amount", printable(name, 80), printable(value.text(), 80)),
                     "write one such as 2, 500m or 4Gi"};
    }
  }
  return std::nullopt;
}

}  // namespace gangway
