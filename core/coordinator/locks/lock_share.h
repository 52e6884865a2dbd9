// What the plans of different runs tell each other about a lock that they share.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/time.h"
#include "core/model/kubernetes/resources.h"

namespace gangway {

// One run's part in a lock of its engine's, or in a ResourceQuota.
struct LockShare {
  enum class Kind : std::uint8_t {
    // A gang holds permits while it waits for more of the same lock.
    kHalfMadeGang,
    // A step or run holds the lock, and waits to be admitted.
    kQueuedHolder,
    // A run holds a slot or reservation, and waits for the lock.
    kWaiter,
  };
  Kind kind = Kind::kHalfMadeGang;
  std::string lock;
  // When its first pod was made. With `who`, it orders gangs by age.
  Time since;
  // A gang's ClaimId, or a holder in words.
  std::string who;
  Amount permits = 0;
  // For a gang.
  int pods = 0;
  // For a holder: the slots that it lacks, or none if it waits for compute, and the cohort or ClusterQueue that it
  // waits in.
  Resources slots;
  std::string quota;
  bool operator==(const LockShare&) const = default;
};

}  // namespace gangway
