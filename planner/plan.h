// One run's snapshot in, actions out. A plan depends on nothing else, so it can be dropped at any point and made again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/policy.h"
#include "model/queues.h"
#include "planner/actions.h"

namespace gangway {

// Permits of an engine's semaphore that a half-made gang holds while it waits for more of the same.
struct LockShare {
  std::string lock;
  int permits = 0;
  // With `gang`, orders gangs by age.
  Time since;
  ClaimId gang;
  bool operator==(const LockShare&) const = default;
};

struct Snapshot {
  Site site;
  const Queues& queues;
  // Null if it is not in the cache. That proves nothing until `gone` says so.
  const Run* run = nullptr;
  bool gone = false;
  // The oldest first.
  std::vector<const Pod*> pods;
  // Its own, and those of its pods.
  std::vector<const Workload*> workloads;
  // From the last plans of other runs.
  std::vector<LockShare> other_shares;
};

struct Wait {
  enum class Reason : std::uint8_t {
    kPaused,
    // The queue or priority class is missing or stopped, or too small for ever.
    kBlocked,
    kSizeUnknown,
    kSlot,
    kQuota,
    kAdmissionCheck,
    kBackoff,
    kRoom,
    kMembers,
    kEngine,
  };
  Reason reason;
  // What waits: a Claim::title, or "the run".
  std::string subject;
  // Stays the same for as long as the reason does, so it holds no counts that move.
  std::string why;
  std::string queue;
  Time since;
  // Gated pods.
  int pods = 0;
  // What it has asked of the queue, if that is what it waits for, and the last that Kueue said about it.
  Resources need;
  std::string queue_says;
};

// A stable word, for Events, metrics and JSON.
std::string_view reason_name(Wait::Reason reason);

// A gang that has pods waiting or running.
struct GangState {
  std::string title;
  std::string queue;
  int waiting = 0;
  int running = 0;
  int done = 0;
  // Nothing until it is known.
  std::optional<int> size;
};

struct Plan {
  std::vector<Action> actions;
  // The most telling first.
  std::vector<Wait> waits;
  std::vector<GangState> gangs;
  std::vector<LockShare> shares;
  // When to look again if nothing changes.
  std::optional<Time> wake;
};

Plan plan(const Snapshot& snapshot, Time now);

}  // namespace gangway
