#include "kube/client/lease.h"

#include <algorithm>

namespace gangway::kube {

LeaseRecord LeaseRecord::read(JsonView spec) {
  const auto number = [&](std::string_view key) {
    return std::clamp<std::int64_t>(spec[key].integer().value_or(0), 0, INT32_MAX - 1);
  };
  return {.holder = spec["holderIdentity"].text(),
          .duration = std::chrono::seconds(number("leaseDurationSeconds")),
          .acquire_time = spec["acquireTime"].text(),
          .renew_time = spec["renewTime"].text(),
          .transitions = number("leaseTransitions")};
}

Candidate::Candidate(std::string identity, LeaseTimings timings) : identity_(std::move(identity)), timings_(timings) {}

void Candidate::observe(const LeaseRecord& record, Instant now) {
  if (record == record_) return;
  record_ = record;
  changed_at_ = now;
  if (!record.holder.empty() && record.holder != identity_) leads_until_ = Instant::min();
}

std::optional<LeaseRecord> Candidate::bid(Instant now, Time wall) const {
  const bool ours = record_.holder == identity_;
  if (!ours && !record_.holder.empty() && now < changed_at_ + record_.duration) return std::nullopt;
  const bool is_new = record_ == LeaseRecord();
  return LeaseRecord{
      .holder = identity_,
      .duration = timings_.duration,
      .acquire_time = ours && !record_.acquire_time.empty() ? record_.acquire_time : format_micro_time(wall),
      .renew_time = format_micro_time(wall),
      .transitions = record_.transitions + (ours || is_new ? 0 : 1)};
}

void Candidate::won(const LeaseRecord& record, Instant sent) {
  observe(record, sent);
  leads_until_ = sent + timings_.renew_deadline;
}

std::optional<LeaseRecord> Candidate::resignation(Time wall) const {
  if (record_.holder != identity_) return std::nullopt;
  return LeaseRecord{.duration = std::chrono::seconds(1),
                     .acquire_time = format_micro_time(wall),
                     .renew_time = format_micro_time(wall),
                     .transitions = record_.transitions};
}

}  // namespace gangway::kube
