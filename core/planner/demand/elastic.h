// Gangs with `gang-rest: skip`. Kueue cannot admit a part of a pod group, so the core is enqueued as one and the rest
// singly. Those that Kueue has admitted when it makes no more progress are selected, and the ledger keeps that choice.
#pragma once

#include "core/planner/demand/gang_state.h"

namespace gangway::planner {

// When to stop waiting for more members. nullopt while there is no telling: Kueue is making room for one, or the
// run's status is behind its pods.
std::optional<Time> selection_deadline(const View& view, const GangState& gang);

// The core, and those of the rest that Kueue has admitted.
std::vector<Unit> admitted_members(const View& view, const GangState& gang);

// Only edits the ledger. Until then, a member's rank is its position among all members.
Decision select_members(const View& view, const Claim& claim, std::span<const Unit> selected);

// A selected member has lost its own Workload before the gang could start, and the others must not start without it.
bool has_lost_selected_member(const View& view, const GangState& gang);

}  // namespace gangway::planner
