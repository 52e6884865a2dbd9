// Keeps the steps of a run that is told to stop from counting as succeeded.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

// Argo signals those steps and deletes no pod, so nothing on a pod would bring its end to the webhook. The mark does.
Decision mark_steps_of_stopped_run(const View& view);

}  // namespace gangway::planner
