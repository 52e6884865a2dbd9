// Pods and Kueue's objects into the model.
#pragma once

#include <string>
#include <string_view>

#include "core/base/json_view.h"
#include "core/model/kubernetes/pod.h"
#include "core/model/kueue/queues.h"
#include "core/model/kueue/usage.h"
#include "core/model/kueue/workload.h"

namespace gangway {

Pod read_pod(JsonView pod, Origin origin);
Workload read_workload(JsonView workload);
// nullopt if the Workload holds no quota.
std::optional<Admission> read_admission(JsonView workload);
// nullopt if no quota that comes free could go to the Workload.
std::optional<Rival> read_rival(JsonView workload);
// Whether it is for a step, slot or reservation of Gangway's.
bool is_ours(JsonView workload);
LocalQueue read_local_queue(JsonView queue);
ClusterQueue read_cluster_queue(JsonView queue);
Cohort read_cohort(JsonView cohort);
// From the document at kueue::kSchemasPath.
std::optional<std::size_t> read_most_pod_sets(JsonView schemas);
CheckController read_check_controller(JsonView check);
Flavor read_flavor(JsonView object);

// A hash that is equal for pod specs that Kueue may count as one pod set.
std::string role_hash(JsonView spec);

QueueLabels read_queue_labels(JsonView pod);
// Gives the pod's present queue labels if it lacks that annotation.
QueueLabels labels_noted_in(JsonView pod, std::string_view annotation);
bool has_gate(JsonView pod, std::string_view name);

}  // namespace gangway
