// One candidate's decisions in an election on a Lease. No I/O. Expiry runs on the candidate's own steady clock, from
// when it last saw the record change, because other machines' clocks cannot be trusted.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/base/json_view.h"
#include "core/base/time.h"

namespace gangway::kube {

// client-go's defaults.
struct LeaseTimings {
  std::chrono::seconds duration{15};
  Duration renew_deadline = std::chrono::seconds(10);
  Duration retry = std::chrono::seconds(2);

  [[nodiscard]] bool consistent() const {
    return retry > Duration::zero() && renew_deadline * 5 > retry * 6 && duration > renew_deadline;
  }
};

struct LeaseRecord {
  std::string holder;
  std::chrono::seconds duration{};
  std::string acquire_time;
  std::string renew_time;
  std::int64_t transitions = 0;

  static LeaseRecord read(JsonView spec);
  bool operator==(const LeaseRecord&) const = default;
};

class Candidate {
 public:
  Candidate(std::string identity, LeaseTimings timings);

  // The Lease as it was just read; an empty record if there is none.
  void observe(const LeaseRecord& record, Instant now);
  // What to write to take or keep the Lease. nullopt while another holds it.
  [[nodiscard]] std::optional<LeaseRecord> bid(Instant now, Time wall) const;
  // The write of `record`, sent at `sent`, succeeded.
  void won(const LeaseRecord& record, Instant sent);
  // What to write to hand the Lease back. Nothing unless it is ours.
  [[nodiscard]] std::optional<LeaseRecord> resignation(Time wall) const;

  [[nodiscard]] bool leads(Instant now) const { return now < leads_until_; }
  [[nodiscard]] Instant leads_until() const { return leads_until_; }

 private:
  std::string identity_;
  LeaseTimings timings_;
  LeaseRecord record_;
  Instant changed_at_;
  Instant leads_until_ = Instant::min();
};

}  // namespace gangway::kube
