// Frees the Workloads of pods that are gone. Kueue does that when it finds no pod of that name, so it misses one that
// its engine has made again at once, unless the new pod is enqueued too. The Workload would hold its quota for ever.
//
// The garbage collector can miss such a pod too: if its watch was down, it takes the new pod for a change to the old.
// Kueue then takes the old Workload for the new pod's, and makes no other.
#pragma once

#include "core/cache/cache.h"
#include "server/controller/environment.h"

namespace gangway::controller {

// What fails is left for the next call.
void free_orphaned_workloads(Environment& environment, const Cache& cache);

}  // namespace gangway::controller
