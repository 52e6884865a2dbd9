// The Coordinator's one rule for "all that matter have reported".
//
// A decision waits for the runs that were due to be planned when it came up, and that can contend for what is decided.
// A run can contend if its last report says so, or if it has never reported. No decision waits past its deadline.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/time.h"
#include "core/model/run/run_key.h"

namespace gangway {

// What a run can contend for.
struct Interests {
  bool lines = true;
  bool keys = true;
};

struct Barrier {
  std::vector<RunKey> awaited;
  // A run that has reported and become due again has a later number than this.
  std::uint64_t last_number = 0;
  Instant deadline;
};

class DueRuns {
 public:
  void expect(const RunKey& run, Instant due);
  void note_report(const RunKey& run, Interests interests);
  // The run cannot be planned for now, so nothing waits for it.
  void pass_over(const RunKey& run) { due_.erase(run); }
  void forget(const RunKey& run);

  [[nodiscard]] bool is_due(const RunKey& run, Instant now) const {
    return due_.contains(run) && due_.at(run).at <= now;
  }
  // For the runs whose keys start with `prefix`.
  [[nodiscard]] Barrier barrier(bool Interests::*interest, std::string_view prefix, Instant now,
                                Instant deadline) const;
  // Also takes the runs that have reported out of the barrier.
  [[nodiscard]] bool is_open(Barrier& barrier, Instant now) const;

 private:
  struct Due {
    Instant at;
    std::uint64_t number = 0;
  };

  std::map<RunKey, Due, std::less<>> due_;
  std::unordered_map<RunKey, Interests> interests_;
  std::uint64_t last_number_ = 0;
};

}  // namespace gangway
