// The demand of one pod.
#pragma once

#include "planner/demand/demand.h"

namespace gangway::planner {

// A step on its own, or a member that follows its gang's first `gang-min`. Such a member has a `rank`.
Demand demand_of_step(const View& view, const Holds& holds, const Claim& claim, const Step& step,
                      std::optional<Rank> rank);

// A helper, or a step that skips the queue.
Demand demand_of_exempt(const View& view, const Holds& holds, const Claim& claim, const Exempt& exempt);

}  // namespace gangway::planner
