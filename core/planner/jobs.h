// The jobs that a run's steps have created. Kueue queues them by itself. This stage shows their waits on the run, and
// stops them for a pause that stops running steps.
#pragma once

#include "core/planner/decision.h"
#include "core/planner/demand/obstacles.h"

namespace gangway::planner {

Decision plan_jobs(const View& view, const Obstacles& obstacles);

}  // namespace gangway::planner
