// Keeps Kueue's waitForPodsReady from evicting work that has started.
//
// A pod is not Ready once one of its containers has exited, as a gang's first finisher and a Tekton task past its first
// step are not. Kueue would evict those after its timeout. So its clock runs only while a container has yet to start.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

Decision keep_started_work_alive(const View& view);

// Tells Kueue whether the step that has the seat has started, so that waitForPodsReady times it as it would its pod.
Decision follow_start_of_step(const View& view, const Workload& seat, const Pod& pod);

}  // namespace gangway::planner
