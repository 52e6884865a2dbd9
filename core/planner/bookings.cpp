#include "core/planner/bookings.h"

#include <algorithm>

namespace gangway {
namespace {

constexpr Duration kLongestHandOver = std::chrono::seconds(10);

void book_span(const RunAccount& account, const HeldSpan& span, Time from, DailyTotals& totals) {
  const Time end = span.time.second;
  for (Time at = std::max({span.time.first, from, end - kDaysKept}); at < end;) {
    const Time next = std::min<Time>(end, day_of(at) + std::chrono::days(1));
    add(totals[{account.origin, account.user, false, day_of(at)}].cost.held, span.amounts, next - at);
    at = next;
  }
}

}  // namespace

Bookings book_costs(const RunAccount& account, const std::map<std::string, Cost>& costs, Time now) {
  Bookings bookings;
  for (const auto& [queue, cost] : costs)
    bookings[queue][{account.origin, account.user, false, day_of(now)}].cost = cost;
  return bookings;
}

Bookings book_run(const RunAccount& account, const Receipt& receipt, const std::optional<Receipt>& earlier,
                  Time ended) {
  const Receipt before = earlier.value_or(Receipt());
  const UsageTotals totals{earlier ? 0 : 1, receipt.partial && !before.partial ? 1 : 0, receipt.waited - before.waited,
                           receipt.requeues - before.requeues};
  Bookings bookings;
  const auto book_in = [&](const std::string& queue) {
    const UsageKey key{account.origin, account.user, !bookings.empty(), day_of(ended)};
    bookings[queue][key] = totals;
  };
  for (const auto& entry : receipt.costs) book_in(entry.first);
  if (bookings.empty()) book_in(account.queue);
  return bookings;
}

Bookings find_unbooked(const Snapshot& snapshot, const std::function<Time(const std::string&)>& until_of, Time now) {
  const Run& run = *snapshot.run;
  const auto receipt = run.ended && is_final(run.receipt) ? read_receipt(run.receipt) : std::nullopt;
  if (!receipt && !Meter::is_wanted(snapshot)) return {};
  const RunAccount account = account_of(snapshot);
  Bookings bookings = receipt ? book_run(account, *receipt, std::nullopt, run.ended_at) : Bookings();
  // A copy that had ended brings the receipt of its original, which has been counted.
  std::erase_if(bookings, [&](const auto& entry) { return run.ended_at <= until_of(entry.first); });
  if (receipt && bookings.empty()) return bookings;
  // A receipt is exact, and knows of pods that are gone. But it cannot be cut in two.
  const auto is_whole_receipt = [&](const std::string& queue) { return receipt && run.submitted >= until_of(queue); };
  for (const auto& [queue, totals] : receipt ? book_costs(account, receipt->costs, run.ended_at) : Bookings()) {
    if (is_whole_receipt(queue)) add(bookings[queue], totals);
  }
  for (const HeldSpan& span : spans_held(snapshot, now)) {
    if (!is_whole_receipt(span.queue)) book_span(account, span, until_of(span.queue), bookings[span.queue]);
  }
  return bookings;
}

std::optional<UsageRecord> with_batch(UsageRecord record, const UsageBatch& batch, Time led_since) {
  if (record.until >= batch.until || record.is_later_version) return std::nullopt;
  if (record.until < led_since) {
    // The last leader may have written once more after this one had looked.
    const bool is_as_seen = record.until == batch.caught_up_from;
    if (is_as_seen) add(record.totals, batch.caught_up);
    if (!record.is_closed || (!is_as_seen && !batch.caught_up.empty())) record.gaps.insert(day_of(record.until));
    // Runs were at work, and their leader went before it had written anything of them.
    if (!batch.caught_up.empty() && led_since - record.until > kLongestHandOver) record.gaps.insert(day_of(led_since));
  }
  add(record.totals, batch.metered);
  record.until = batch.until;
  record.is_closed = batch.is_closed;
  if (!batch.durations.empty()) record.durations = batch.durations;
  if (batch.spread) record.spread = batch.spread;
  keep_within_bounds(record);
  return record;
}

}  // namespace gangway
