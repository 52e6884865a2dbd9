// Who belongs to a gang, and where each of them is. A count is never guessed: too small would have Kueue delete pods,
// and too large would wait for ever.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/claim.h"
#include "model/policy.h"

namespace gangway {

struct Seat {
  enum class State : std::uint8_t {
    // Its pod is yet to be made, or made again.
    kComing,
    kWaiting,
    kRunning,
    kDone,
    // It failed for good, but the run goes on.
    kExcused,
    // It failed for good.
    kLost,
  };
  State state = State::kComing;
  // The step, or the closest thing around it that is known.
  NodeId node = kNoNode;
  // While it waits or runs.
  const Pod* pod = nullptr;
};

struct Roster {
  // By rank. Steps that were skipped have no seat.
  std::vector<Seat> seats;
  // There are no more seats than these.
  bool complete = false;
  // The run's status is at least as new as the waiting pods. Until then it may describe an earlier attempt.
  bool current = false;
  // The declared size is not the real one.
  std::string problem;
};

// A run's pods by their step's path.
using PodsByPath = std::unordered_multimap<std::string_view, const Pod*>;

// `claim` is a gang's.
Roster take_roster(const Run& run, const Claim& claim, const PodsByPath& pods, const Site& site);

}  // namespace gangway
