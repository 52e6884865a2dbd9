// What a run holds while it waits, for the graph of waits, and what it does to break a circle that the graph has found.
// View::giving_back makes the other stages let go of a slot, reservation or key.
#pragma once

#include "core/planner/stalls/blockers.h"

namespace gangway::planner {

struct Stalled {
  // With a wait for each of its engine's locks that the run waits for.
  Decision decision;
  circles::Stall stall;
};

Stalled find_stall(const Situation& situation);

}  // namespace gangway::planner
