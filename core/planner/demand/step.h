// The demand of one pod.
#pragma once

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// A step on its own, or a member that follows its gang's first `gang-min`.
Demand demand_of_step(const View& view, const Obstacles& obstacles, const Claim& claim, Unit unit);

// A helper, or a step that skips the queue.
Demand demand_of_exempt(const View& view, const Obstacles& obstacles, const Claim& claim, const Exempt& exempt);

}  // namespace gangway::planner
