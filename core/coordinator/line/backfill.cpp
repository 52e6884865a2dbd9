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
      if (room.standstill.lasting.contains(holding.id)) continue;
      // With no estimate it may end at any moment. But if the gang counted on those that were let in beside it, each
      // would make room for the next, and the gang would starve after all.
      const auto& estimate = holding.timing.estimate;
      // Kueue gives the time of an admission only to the second.
      const Time unknown = holding.since >= std::chrono::floor<std::chrono::seconds>(starved) ? Time::max() : now;
      // What fills a gap is judged by its longest time. Gaps that ended at the usual time would mostly stay empty.
      ends_.push_back(
          {estimate ? std::max(now, holding.since + estimate->longest) : unknown, holding.since, holding.amounts});
    }
  }
  std::ranges::sort(ends_, std::greater(), kEndOrder);
}

void Backfill::expect(End end) {
  const auto place = std::ranges::lower_bound(ends_, kEndOrder(end), std::greater(), kEndOrder);
  ends_.insert(place, std::move(end));
}

void Backfill::book(const Batch& starved, const Resources& amounts) {
  Booking& booking = bookings_.emplace_back(Booking{at_, amounts, {}, starved.kind.wide});
  for (const auto& [name, amount] : amounts) booking.spare.emplace(name, amount_of(free_, name) - amount);
}

void Backfill::protect(const Batch& starved, const Resources& amounts) {
  auto fitting = starved.kind.need.fit(free_);
  for (; !fitting && !ends_.empty() && ends_.back().at != Time::max(); ends_.pop_back()) {
    at_ = ends_.back().at;
    add(free_, ends_.back().amounts);
    fitting = starved.kind.need.fit(free_);
  }
  book(starved, fitting.value_or(amounts));
  // Otherwise it waits for ends whose times are not known.
  if (!fitting) return;
  take(free_, *fitting);
  expect({at_ + starved.timing.estimate.value_or(Estimate()).longest, at_, std::move(*fitting)});
}

void Backfill::protect_blindly(const Batch& starved) {
  book(starved, starved.kind.need.reach());
  for (auto& entry : bookings_.back().spare) entry.second = 0;
}

bool Backfill::competes(const Batch& batch) const {
  const Resources reach = batch.kind.need.reach();
  return std::ranges::any_of(bookings_, [&](const Booking& booking) {
    // Kueue has a starved step already, and admits it before anything that is at least as large.
    if (!booking.is_wide && fits(booking.amounts, reach)) return false;
    return std::ranges::any_of(booking.spare, [&](const auto& spare) {
      return reach.contains(spare.first) && reach.at(spare.first) > spare.second;
    });
  });
}

std::ptrdiff_t Backfill::count_protected(const Resources& resources) const {
  return std::ranges::count_if(bookings_, [&](const Booking& booking) { return overlap(booking.amounts, resources); });
}

Time Backfill::latest_end(const Batch& batch) const {
  return batch.timing.estimate ? now_ + batch.timing.estimate->longest : Time::max();
}

Resources Backfill::room_for(const Batch& batch, Resources free) const {
  for (const Booking& booking : bookings_) {
    if (latest_end(batch) <= booking.at) continue;
    for (const auto& [name, spare] : booking.spare) free[name] = std::min(free[name], spare);
  }
  return free;
}

void Backfill::count_start(const Batch& batch, const Resources& amounts) {
  const Time end = latest_end(batch);
  for (Booking& booking : bookings_) {
    for (auto& [name, spare] : booking.spare) spare -= end > booking.at ? amount_of(amounts, name) : 0;
  }
  if (end <= at_) return;
  take(free_, amounts);
  expect({end, now_, amounts});
}

}  // namespace gangway::line
