// An engine's default timeout, on a clock that does not run in the queue.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

// Stops each step that has been ungated for longer than its default timeout, and ends a run that has used up its own.
// The run's clock stands still while any of its steps waits. Both are derived from the pods, and nothing is stored.
Decision enforce_default_timeouts(const View& view);

// The run fails, and its exit handlers still run.
Decision end_run_out_of_time(std::string_view why);

}  // namespace gangway::planner
