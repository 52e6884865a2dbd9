// Runs again the steps that a disruption has stopped. An engine makes a pod again if it vanishes before its step has
// ended, so this stage counts the requeue and removes the pod. core/planner/ending.h has kept its end from the engine.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

Decision requeue_disrupted_steps(const View& view);

}  // namespace gangway::planner
