// Whether a run that is not in the cache is really gone. Sweeping deletes pods and frees slots, and a cache can be
// empty for a moment, so only the API server's word counts.
#pragma once

#include <optional>

#include "core/planner/snapshot.h"
#include "server/controller/environment.h"

namespace gangway::controller {

// The run that the snapshot's pods or Workloads name. nullopt if none does, and then no pod and no slot is at stake.
std::optional<RunRef> run_named_in(const Snapshot& snapshot);

// False if that could not be found out.
kube::Task<bool> is_gone(Environment& environment, RunRef run);

}  // namespace gangway::controller
