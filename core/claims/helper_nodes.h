// Tekton schedules its affinity assistant first, and then ties tasks to that pod's node. So the assistant must go to
// the nodes of the flavor that Kueue will give those tasks.
#pragma once

#include <optional>

#include "core/model/kueue/workload.h"
#include "core/model/settings/policy.h"

namespace gangway {

// What those flavors want on a pod. nullopt if that depends on which of them Kueue chooses. A run's `reservation` has
// chosen by the time that the assistant is made; one that is not admitted yet is taken to get the first flavors.
std::optional<PodAdditions> nodes_for_helper(const Run& run, const Site& site, const Workload* reservation);

}  // namespace gangway
