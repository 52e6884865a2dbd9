// Whether the run is paused. `gangway pause` writes a pause into the ledger; this stage adds one when a Workload of the
// run is deactivated, or its max-run-time is up. It also reports each eviction once.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

struct Pausing {
  Decision decision;
  // nullopt if the run is not paused, or is winding down.
  std::optional<Pause> in_force;
};

Pausing decide_pause(const View& view);

// The run's own wait, with `pods` more gated pods counted in.
Wait wait_for_resume(const Pause& pause, int pods);

}  // namespace gangway::planner
