// Adds up the quota that one run holds, from one plan to the next, for its receipt.
//
// It keeps sums and no pods, so it does not matter when those are deleted. A new leader starts from the times on the
// objects that are left, and the receipt says `partial` if some are missing.
#pragma once

#include "core/model/stored/receipt.h"
#include "core/planner/snapshot.h"

namespace gangway {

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
  void count_requeue() { ++receipt_.requeues; }

  // As Snapshot::receipt, after observe().
  [[nodiscard]] std::optional<std::string> receipt_for(const Run& run) const;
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

  Receipt receipt_;
  std::map<std::string, Cost> news_;
  std::vector<HeldQuota> holdings_;
  // The UIDs of the disrupted pods that are counted, while they exist.
  std::vector<std::string> lost_pods_;
  Time last_;
  bool waits_ = false;
};

}  // namespace gangway
