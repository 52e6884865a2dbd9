// All that a plan may depend on, besides the time.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/claim.h"
#include "model/policy.h"
#include "model/queues.h"

namespace gangway {

// Permits of an engine's semaphore that a half-made gang holds while it waits for more of the same.
struct LockShare {
  std::string lock;
  int permits = 0;
  // When the gang's first pod was made. With `gang`, it orders gangs by age.
  Time since;
  ClaimId gang;
  bool operator==(const LockShare&) const = default;
};

struct Snapshot {
  Site site;
  const Queues& queues;
  // Null if the run is not in the cache. That proves nothing until `gone` says so.
  const Run* run = nullptr;
  bool gone = false;
  // The oldest first.
  std::vector<const Pod*> pods;
  // The run's own Workloads, and those of its pods.
  std::vector<const Workload*> workloads;
  // The UIDs of those for which Kueue has preempted pods, of any run, that are still stopping.
  std::set<std::string> awaiting_victims;
  // From the last plans of other runs.
  std::vector<LockShare> other_shares;
};

}  // namespace gangway
