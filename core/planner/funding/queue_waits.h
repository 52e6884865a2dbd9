// Why Kueue has not admitted something. What the Workload says counts for more than what Gangway has asked for.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

struct InQueue {
  Resources need;
  // Null if there is none yet.
  const Workload* workload = nullptr;
  // Null for a job, which has only its Workload.
  const Claim* claim = nullptr;
  // As Fallback::flavors.
  std::vector<std::string> left_flavors;
};

// `wait` with its reason, its queue and its need.
Wait wait_for_kueue(const View& view, Wait wait, const InQueue& asked);

}  // namespace gangway::planner
