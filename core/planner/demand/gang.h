// The demand of a gang: what follows from each of its phases.
#pragma once

#include "core/planner/demand/demand.h"

namespace gangway::planner {

Demand demand_of_gang(const View& view, const Obstacles& obstacles, const Claim& claim);

}  // namespace gangway::planner
