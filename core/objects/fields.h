// Fields that pods, Workloads and queues have in common.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json_view.h"
#include "core/model/kubernetes/containers.h"
#include "core/model/kueue/workload.h"

namespace gangway {

// The condition of that type, if it has that status.
JsonView condition_with(JsonView object, std::string_view type, std::string_view status);
JsonView true_condition(JsonView object, std::string_view type);
// The message of the condition of that type, if it is false.
std::string why_not(JsonView object, std::string_view type);

// From a Workload's condition Evicted, or a pod's TerminationTarget.
std::optional<Eviction> read_eviction(JsonView condition);
// Of a pod or a pod template, whose containers have been read into `resources`.
Shape read_shape(JsonView pod, const PodResources& resources);
int read_int(JsonView value, int fallback);
void read_map(JsonView map, std::map<std::string, std::string>& into);
void read_tolerations(JsonView spec, PodAdditions& additions);

}  // namespace gangway
