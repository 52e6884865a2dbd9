#include "core/objects/hindrance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "core/objects/fields.h"

namespace gangway {
namespace {

// Empty while the container is only being made.
std::string why_container_waits(JsonView container) {
  const JsonView waiting = container["state"]["waiting"];
  const auto reason = waiting["reason"].str();
  const auto name = container["name"].str();
  if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") return "";
  // The kubelet goes back and forth between these two, and each change would be a write to the run.
  if (reason == "ErrImagePull" || reason == "ImagePullBackOff")
    return fmt::format("container {} cannot pull image {}", name, container["image"].str());
  const auto message = waiting["message"].str();
  return fmt::format("container {} cannot start: {}{}{}", name, reason, message.empty() ? "" : ": ", message);
}

std::optional<Hindrance> find_hindrance(JsonView pod) {
  std::vector<std::string_view> gates;
  for (const JsonView gate : pod["spec"]["schedulingGates"].items()) gates.push_back(gate["name"].str());
  if (!gates.empty()) return Hindrance{Hindrance::Kind::kGate, fmt::format("{}", fmt::join(gates, ", "))};

  const auto time_of = [](JsonView text) { return parse_time(text.str()).value_or(Time()); };
  const JsonView unscheduled = condition_with(pod, "PodScheduled", "False");
  if (unscheduled && unscheduled["reason"].str() != "SchedulingGated" && !pod["spec"]["nodeName"]) {
    // What follows is about the scheduler's own preemption, and differs from one attempt to the next.
    const auto message = unscheduled["message"].str();
    return Hindrance{Hindrance::Kind::kUnschedulable, std::string(message.substr(0, message.find(" preemption: ")))};
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView container : pod["status"][list].items()) {
      if (auto why = why_container_waits(container); !why.empty())
        return Hindrance{Hindrance::Kind::kContainer, std::move(why), time_of(pod["status"]["startTime"])};
    }
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const Hindrance> read_hindrance(JsonView pod) {
  auto found = find_hindrance(pod);
  return found ? std::make_shared<const Hindrance>(std::move(*found)) : nullptr;
}

}  // namespace gangway
