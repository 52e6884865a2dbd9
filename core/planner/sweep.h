// Clears up after pods that will not run any more. Kueue frees a group's quota and finalizers by itself only when every
// member succeeds. Every other ending is left to Gangway.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

// Gated pods that their engine has given up must never start.
Decision remove_abandoned_pods(const View& view);

// Deletes gang schedulers' objects that no live pod names.
Decision remove_unused_scheduler_groups(const View& view);

// Finishes the Workloads of groups that are over, and removes gates and finalizers. `ledger` has this plan's edits.
Decision sweep(const View& view, const Ledger& ledger);

}  // namespace gangway::planner
