#include "core/engines/tekton/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

namespace gangway::tekton {
namespace {

// The second name is v1beta1's.
JsonView either(JsonView object, std::string_view field, std::string_view older) {
  return object[field] ? object[field] : object[older];
}

void merge_checked(Requirements& into, JsonView resources, Template& spec) {
  into.merge(resources);
  if (auto fault = find_bad_quantity(resources)) {
    spec.requests_are_open = true;
    spec.fault = std::move(fault);
  }
}

// Later `layers` win.
Requirements merged_resources(std::initializer_list<JsonView> layers, Template& spec) {
  Requirements merged;
  for (const JsonView layer : layers) merge_checked(merged, either(layer, "computeResources", "resources"), spec);
  return merged;
}

JsonView named_like(JsonView container, JsonView list) {
  for (const JsonView each : list.items()) {
    if (each["name"].str() == container["name"].str()) return each;
  }
  return {};
}

// The task's requests are divided among its steps and rounded down. Its limits go to each step whole, and are divided
// in place of requests only if the step had none either.
Requirements share_of(const Requirements& whole, const Requirements& step, std::int64_t steps) {
  Requirements share{whole.requests.empty() && step.requests.empty() ? whole.limits : whole.requests, whole.limits};
  for (auto& [name, amount] : share.requests) {
    amount /= steps;
    if (name == "memory" || name == "ephemeral-storage") amount -= amount % kOne;
  }
  return share;
}

std::optional<Finding> find_divided_device(const Requirements& share, std::int64_t steps) {
  for (const auto& [name, amount] : share.requests) {
    if (steps < 2 || !is_extended_resource(name) || amount == amount_of(share.limits, name)) continue;
    return Finding{
        Severity::kError, "device-divided", "",
        fmt::format("Tekton divides the task's {} among its {} steps, which Kubernetes refuses", name, steps),
        "set computeResources on the step that needs it, and not on the whole task"};
  }
  return std::nullopt;
}

}  // namespace

bool is_extended_resource(std::string_view name) {
  return name.find('/') != std::string_view::npos && name.find("kubernetes.io/") == std::string_view::npos;
}

void read_requests(JsonView task, JsonView overrides, Template& spec) {
  spec.requests_are_open = !task;
  Requirements whole;
  merge_checked(whole, overrides["computeResources"], spec);
  const bool set_as_whole = whole != Requirements();
  // A task that is not known yet has at least one step.
  const auto steps = std::max<std::int64_t>(static_cast<std::int64_t>(task["steps"].size()), 1);

  auto& containers = spec.resources.containers;
  // Tekton's own init containers ask for nothing, and run one at a time, so one stands for all.
  containers.push_back({.role = Container::Role::kInit});
  if (!task) containers.push_back({.resources = whole, .shares_defaults = true});
  int asking = 0;
  for (const JsonView step : task["steps"].items()) {
    Requirements own = merged_resources(
        {task["stepTemplate"], step, named_like(step, either(overrides, "stepSpecs", "stepOverrides"))}, spec);
    asking += own.effective().empty() ? 0 : 1;
    if (set_as_whole) {
      own = share_of(whole, own, steps);
      if (!spec.fault) spec.fault = find_divided_device(own, steps);
    }
    containers.push_back({.resources = std::move(own), .shares_defaults = true});
  }
  for (const JsonView sidecar : task["sidecars"].items()) {
    const JsonView changes = named_like(sidecar, either(overrides, "sidecarSpecs", "sidecarOverrides"));
    containers.push_back({.resources = merged_resources({sidecar, changes}, spec)});
  }
  spec.sequential = asking > 1 && !set_as_whole;
  spec.shape.requests = total_requests(spec.resources);
}

}  // namespace gangway::tekton
