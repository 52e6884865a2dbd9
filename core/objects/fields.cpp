#include "core/objects/fields.h"

#include <algorithm>
#include <array>

namespace gangway {

JsonView condition_with(JsonView object, std::string_view type, std::string_view status) {
  for (const JsonView condition : object["status"]["conditions"].items()) {
    if (condition["type"].str() == type && condition["status"].str() == status) return condition;
  }
  return {};
}

JsonView true_condition(JsonView object, std::string_view type) { return condition_with(object, type, "True"); }

std::string why_not(JsonView object, std::string_view type) {
  return condition_with(object, type, "False")["message"].text();
}

// A pod's reason is its Workload's with a prefix, such as WorkloadEvictedDueToDeactivatedDueToAdmissionCheck.
std::optional<Eviction> read_eviction(JsonView condition) {
  if (!condition) return std::nullopt;
  const auto mentions = [&](std::string_view word) {
    return condition["reason"].str().find(word) != std::string_view::npos;
  };
  Cause cause = Cause::kPreempted;
  if (mentions("MaximumExecutionTimeExceeded")) {
    cause = Cause::kTimeLimit;
  } else if (mentions("Deactivated")) {
    cause = Cause::kDeactivated;
  } else if (mentions("NoMatchingWorkload")) {
    return Eviction{cause, "its Workload no longer matches it, as after an in-place resize"};
  } else if (mentions("NodeFailures")) {
    cause = Cause::kNodeLost;
  } else if (mentions("PodsReadyTimeout")) {
    return Eviction{Cause::kNotStarted, "the timeout of Kueue's waitForPodsReady ran out"};
  }
  return Eviction{cause, condition["message"].text()};
}

Shape read_shape(JsonView pod, const PodResources& resources) {
  const JsonView spec = pod["spec"];
  return {total_requests(resources), read_node_constraints(std::array{spec}), spec["resourceClaims"].size() > 0,
          has_topology_request(pod["metadata"]["annotations"])};
}

int read_int(JsonView value, int fallback) {
  return static_cast<int>(std::clamp<std::int64_t>(value.integer().value_or(fallback), INT32_MIN, INT32_MAX));
}

void read_map(JsonView map, std::map<std::string, std::string>& into) {
  for (const auto [key, value] : map.members()) into.emplace(key, value.text());
}

void read_tolerations(JsonView spec, PodAdditions& additions) {
  for (const JsonView toleration : spec["tolerations"].items()) additions.tolerations.push_back(toleration.dump());
}

}  // namespace gangway
