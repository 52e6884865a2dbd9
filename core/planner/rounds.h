// When a gang must start a new round, and how.
//
// Kueue cannot resize, rename or restart a pod group. So the gang's group is retired: the ledger names the next one,
// and whatever is still alive in the old one is stopped.
#pragma once

#include <optional>

#include "core/planner/decision.h"
#include "core/planner/demand/gang_state.h"
#include "core/planner/demand/obstacles.h"

namespace gangway::planner {

struct Rebuild {
  // What the members that are stopped are told.
  Eviction eviction;
  // Gangway itself has found it, and reports it. The pause stage reports Kueue's evictions.
  bool needs_event = false;
  // For a false start: how long the gang waits after its first.
  Duration first_delay = std::chrono::seconds(10);
};

// The gang needs another pod group, though nothing has evicted it. Members that run are treated as if Kueue had.
inline Rebuild regroup(std::string why) { return {{Cause::kPreempted, std::move(why)}}; }

// The group was evicted, did not start in time, lost a member that it cannot do without, must leave the queue, or has
// no use for the pods that wait now.
std::optional<Rebuild> find_cause_to_rebuild(const View& view, const Obstacles& obstacles, const GangState& gang);

// When the gang's start-timeout runs out. nullopt if it has none, or no ungated member is yet to start.
std::optional<Time> start_deadline(const View& view, const Claim& claim, const Group& group);

// Only edits the ledger. The members are stopped by stop_retired_groups, once the ledger has the edit.
Decision retire(const View& view, const Claim& claim, const Group& group, const Rebuild& cause);

Decision stop_retired_groups(const View& view, const Ledger& ledger);

}  // namespace gangway::planner
