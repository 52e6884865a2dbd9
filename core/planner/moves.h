// Enqueued pods follow a change of their run's queue or priority class. What has started stays where it is.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

// Changes what Kueue lets change, so that the pods keep their age.
Decision move_waiting_pods(const View& view);

// Only a new pod can follow. `workload` is the pod's, or null.
bool cannot_move(const Claim& claim, const Pod& pod, const Workload* workload);

}  // namespace gangway::planner
