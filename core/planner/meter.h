// Adds up the quota that one run holds, from one plan to the next, for its receipt.
//
// It keeps sums and no pods, so it does not matter when those are deleted. A new leader starts from the times on the
// objects that are left, and the receipt says `partial` if some are missing.
#pragma once

#include "core/model/stored/receipt.h"
#include "core/planner/snapshot.h"

namespace gangway {

// Quota that one of a run's objects still shows to have been held.
struct HeldSpan {
  std::string queue;
  Resources amounts;
  TimeSpan time;
};
std::vector<HeldSpan> spans_held(const Snapshot& snapshot, Time now);

// Under whose names a run counts in the daily totals.
struct RunAccount {
  std::string origin;
  std::string user;
  // The LocalQueue in which it counts if it never holds anything.
  std::string queue;
};
RunAccount account_of(const Snapshot& snapshot);

class Meter {
 public:
  // Whether the run is to be metered at all. One that ended before Gangway wrote receipts gets none.
  static bool is_wanted(const Snapshot& snapshot);

  // `watched_since` is since when this leader has planned every run.
  Meter(const Snapshot& snapshot, Time now, Time watched_since);

  void observe(const Snapshot& snapshot, Time now);
  // With nothing changed.
  void pass_to(Time now);
  void set_waiting(bool waits) { waits_ = waits; }
  void note_wait_in(const std::string& queue) { account_.queue = queue; }
  void count_requeue() { ++receipt_.requeues; }

  // As Snapshot::receipt, after observe().
  [[nodiscard]] std::optional<std::string> receipt_for(const Run& run) const;
  [[nodiscard]] const RunAccount& account() const { return account_; }
  [[nodiscard]] const Receipt& so_far() const { return receipt_; }
  // What the run had on its receipt when this meter began. nullopt unless it is being retried.
  [[nodiscard]] const std::optional<Receipt>& earlier() const { return earlier_; }
  [[nodiscard]] bool holds_quota() const { return !holdings_.empty(); }
  // What has been added since the last call, by LocalQueue.
  std::map<std::string, Cost> take_news();

 private:
  struct HeldQuota {
    std::string queue;
    Resources held;
    // By pods that are being stopped.
    Resources lost;
  };

  void catch_up(const Snapshot& snapshot, Time now);
  void note_losses(const Snapshot& snapshot, Time now);
  HeldQuota& holding_in(const std::string& queue);
  void charge(const std::string& queue, const Cost& cost);

  RunAccount account_;
  std::optional<Receipt> earlier_;
  Receipt receipt_;
  std::map<std::string, Cost> news_;
  std::vector<HeldQuota> holdings_;
  // The UIDs of the disrupted pods that are counted, while they exist.
  std::vector<std::string> lost_pods_;
  Time last_;
  bool waits_ = false;
};

}  // namespace gangway
