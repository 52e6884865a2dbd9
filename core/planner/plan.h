// One run's snapshot in, actions out. A plan depends on nothing else, so it can be dropped at any point and made again.
#pragma once

#include <optional>
#include <vector>

#include "core/planner/actions.h"
#include "core/planner/snapshot.h"
#include "core/waits/run_status.h"

namespace gangway {

struct Plan {
  // In the order in which they are done, and at most one for each pod.
  std::vector<Action> actions;
  // Ordered by Reason.
  std::vector<Wait> waits;
  std::vector<GangStatus> gangs;
  // When to plan again if nothing changes.
  std::optional<Time> wake;
  RunReport report;
};

// Some pod or Workload has marks that Gangway must clear, even if the run is gone.
bool has_our_marks(const Snapshot& snapshot);

Plan plan(const Snapshot& snapshot, Time now);

}  // namespace gangway
