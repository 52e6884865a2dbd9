// Who belongs to a gang, and where each of them is. A count is never guessed: too small would have Kueue delete pods,
// and too large would wait for ever.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

struct Member {
  enum class State : std::uint8_t {
    // The member's pod is yet to be made, or made again.
    kComing,
    kWaiting,
    kRunning,
    kDone,
    // The member failed for good, but the run goes on.
    kTolerated,
    // The member failed for good.
    kLost,
  };
  State state = State::kComing;
  // The step, or the closest thing around it that is known.
  NodeId node = kNoNode;
  // While it waits or runs.
  const Pod* pod = nullptr;
};

struct Membership {
  // By rank. Steps that were skipped are no members.
  std::vector<Member> members;
  // No further member can turn up.
  bool complete = false;
  // The run's status is at least as new as the waiting pods. Until then it may describe an earlier attempt.
  bool current = false;
  // The declared size is not the real one.
  std::string problem;
};

// A run's pods by their step's path.
using PodsByPath = std::unordered_multimap<std::string_view, const Pod*>;

// `claim` is a gang's.
Membership find_membership(const Run& run, const Claim& claim, const PodsByPath& pods, const Site& site);

}  // namespace gangway
