// The attempts that each step, gang and reservation has lost on each flavor. fallback.h has what follows from them.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

// Notes in the ledger each attempt that is being lost to a false start or to its nodes.
Decision count_lost_attempts(const View& view);

// Stops each single step that has left a flavor and finds no node on the next. A gang has its start-timeout for that.
Decision end_failed_trials(const View& view);

// Into Ledger::flavors. A step's key stays the same when its engine retries it.
std::string flavors_key_of(const Claim& claim);

// The one that was left last comes first.
std::vector<FlavorRecords::const_pointer> flavors_left_by(const View& view, const Claim& claim);

}  // namespace gangway::planner
