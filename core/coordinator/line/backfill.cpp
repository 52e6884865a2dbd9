#include "core/coordinator/line/backfill.h"

#include <algorithm>

namespace gangway::line {
namespace {

constexpr auto kEndOrder = [](const auto& end) { return std::tie(end.at, end.since); };

}  // namespace

Backfill::Backfill(const Line& line, const Room& room, Resources free, int priority, Time starved, Time now)
    : now_(now), at_(now), free_(std::move(free)) {
  for (const Number run : line.holders()) {
    for (const Holding& holding : line[run].holdings) {
      // What the gang may preempt is in `free` already.
      if (holding.priority < priority && !room.preemptible.empty()) continue;
      // With no estimate it may end at any moment. But if the gang counted on those that were let in beside it, each
      // would make room for the next, and the gang would starve after all.
      const auto& estimate = holding.timing.estimate;
      // Kueue gives the time of an admission only to the second.
      const Time unknown = holding.since >= std::chrono::floor<std::chrono::seconds>(starved) ? Time::max() : now;
      ends_.push_back(
          {estimate ? std::max(now, holding.since + estimate->usual) : unknown, holding.since, holding.amounts});
    }
  }
  std::ranges::sort(ends_, std::greater(), kEndOrder);
}

void Backfill::expect(End end) {
  const auto place = std::ranges::lower_bound(ends_, kEndOrder(end), std::greater(), kEndOrder);
  ends_.insert(place, std::move(end));
}

void Backfill::protect(const Batch& gang) {
  auto amounts = gang.kind.need.fit(free_);
  for (; !amounts && !ends_.empty() && ends_.back().at != Time::max(); ends_.pop_back()) {
    at_ = ends_.back().at;
    add(free_, ends_.back().amounts);
    amounts = gang.kind.need.fit(free_);
  }
  // The gang waits for Workloads that are not Gangway's, or whose ends are not known.
  if (!amounts) return protect_blindly(gang);
  add(needed_, gang.kind.need.reach());
  take(free_, *amounts);
  slots_.push_back({at_, free_});
  expect({at_ + gang.timing.estimate.value_or(Estimate()).usual, at_, std::move(*amounts)});
}

void Backfill::protect_blindly(const Batch& gang) {
  const Resources reach = gang.kind.need.reach();
  add(needed_, reach);
  slots_.push_back({at_, free_});
  for (const auto& entry : reach) slots_.back().spare.erase(entry.first);
}

bool Backfill::competes(const Batch& batch) const {
  return !batch.frees_quota && overlap(batch.kind.need.reach(), needed_);
}

Time Backfill::latest_end(const Batch& batch) const {
  return batch.timing.estimate ? now_ + batch.timing.estimate->longest : Time::max();
}

bool Backfill::allows(const Batch& batch, const Resources& amounts) const {
  const auto is_delayed = [&](const Slot& slot) { return latest_end(batch) > slot.at && !fits(amounts, slot.spare); };
  return batch.frees_quota || !overlap(amounts, needed_) || std::ranges::none_of(slots_, is_delayed);
}

bool Backfill::admit(const Batch& batch, const Resources& amounts) {
  if (!allows(batch, amounts)) return false;
  const Time end = latest_end(batch);
  for (Slot& slot : slots_) {
    if (end > slot.at) take(slot.spare, amounts);
  }
  if (end > at_) {
    take(free_, amounts);
    expect({end, now_, amounts});
  }
  return true;
}

}  // namespace gangway::line
