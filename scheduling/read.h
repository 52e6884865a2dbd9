// Pods and Kueue's objects into the model.
#pragma once

#include <string>
#include <string_view>

#include "base/json_view.h"
#include "model/pod.h"
#include "model/queues.h"
#include "model/workload.h"

namespace gangway {

Pod read_pod(JsonView pod, Origin origin);
Workload read_workload(JsonView workload);
LocalQueue read_local_queue(JsonView queue);
ClusterQueue read_cluster_queue(JsonView queue);
Cohort read_cohort(JsonView cohort);
// From the document at kueue::kSchemasPath.
std::optional<std::size_t> read_most_pod_sets(JsonView schemas);
PodAdditions read_flavor(JsonView flavor);

// The same for pod specs that Kueue may count as one pod set.
std::string role_hash(JsonView spec);
// The UID of the Workload for which Kueue has preempted the pod. Empty if it has not.
std::string preemptor_of(const Pod& pod);

bool has_gate(JsonView pod, std::string_view name);

}  // namespace gangway
