// The run's concurrency keys: which it wants and which it still needs, and its end if another run has won one.
// core/coordinator/keys/ruling.h decides between the runs.
#pragma once

#include "core/planner/decision.h"
#include "core/planner/demand/obstacles.h"

namespace gangway::planner {

struct Contention {
  Decision decision;
  keys::KeyReport report;
};

Contention contend_for_keys(const View& view, const Obstacles& obstacles);

}  // namespace gangway::planner
