// The Workloads of slots and reservations, which Gangway makes itself: asks for them in order, gives them back, and
// holds the run while it lacks its own.
#pragma once

#include "core/planner/funding/grant.h"

namespace gangway::planner {

// The grants are those of the asks that a reservation pays for.
Funded fund_from_budgets(const View& view, const Obstacles& obstacles, const Demand& demand);

}  // namespace gangway::planner
