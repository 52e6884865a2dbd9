// The last stages: what is written on the run, and the order of all writes.
#pragma once

#include <vector>

#include "core/planner/decision.h"

namespace gangway::planner {

// An engine may sleep through a deadline while nothing of the run is running. Any write to the run wakes it, so the
// deadline is noted in the ledger. `run_waits` says that some stage has found a wait.
Decision watch_deadlines(const View& view, bool run_waits);

// The write to the run, and an Event for each wait that it is the first to name. The waits of `all` are merged.
Decision report(const View& view, const Decision& all, const Ledger& ledger);

// Keeps the first action for each pod and each Event once, and sorts them into the order in which they are done.
std::vector<Action> in_order(const View& view, std::vector<Action> actions);

}  // namespace gangway::planner
