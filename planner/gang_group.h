// A gang's current pod group, and when it must give way to a new one.
//
// Kueue cannot resize, rename or restart a group. So whenever a gang must begin again, its group is retired: the ledger
// names the next one, and whatever is still alive in the old one is stopped.
#pragma once

#include <string>

#include "planner/draft.h"

namespace gangway::planner {

struct Group {
  Group(const Draft& draft, const Claim& claim);

  std::string name;
  // Null until Kueue has made it, and under a reservation.
  const Workload* workload = nullptr;
  Pods all;
  Pods waiting;
  Pods running;
  // What its members tell Kueue.
  int count = 0;
  int present = 0;
  // A member has been released.
  bool started = false;

  [[nodiscard]] bool whole() const { return count > 0 && present == count; }
};

void retire(Draft& draft, const Claim& claim, const Group& group, const std::string& why);

// Retires the group if it was evicted, did not start in time, lost a member that it cannot do without, or has no
// use for the pods that now wait. Says whether it did.
bool retire_if_due(Draft& draft, const Claim& claim, const Group& group);

}  // namespace gangway::planner
