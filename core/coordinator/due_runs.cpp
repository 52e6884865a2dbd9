#include "core/coordinator/due_runs.h"

#include <algorithm>

namespace gangway {

void DueRuns::expect(const RunKey& run, Instant due) {
  Due& entry = due_.try_emplace(run, Due{due, ++last_number_}).first->second;
  entry.at = std::min(entry.at, due);
}

void DueRuns::note_report(const RunKey& run, Interests interests) {
  due_.erase(run);
  interests_.insert_or_assign(run, interests);
}

void DueRuns::forget(const RunKey& run) {
  due_.erase(run);
  interests_.erase(run);
}

Barrier DueRuns::barrier(bool Interests::*interest, std::string_view prefix, Instant now, Instant deadline) const {
  Barrier barrier{.last_number = last_number_, .deadline = deadline};
  for (auto run = due_.lower_bound(prefix); run != due_.end() && run->first.starts_with(prefix); ++run) {
    const auto known = interests_.find(run->first);
    if (run->second.at <= now && (known == interests_.end() || known->second.*interest))
      barrier.awaited.push_back(run->first);
  }
  return barrier;
}

bool DueRuns::is_open(Barrier& barrier, Instant now) const {
  for (; !barrier.awaited.empty(); barrier.awaited.pop_back()) {
    const auto run = due_.find(barrier.awaited.back());
    if (run != due_.end() && run->second.number <= barrier.last_number) return now >= barrier.deadline;
  }
  return true;
}

}  // namespace gangway
