// What is to be added to the daily totals of a namespace's LocalQueues. Each record says up to when it is whole, so
// a new leader and `gangway usage` both add only what came after.
#pragma once

#include <functional>

#include "core/model/stored/daily_usage.h"
#include "core/planner/meter.h"

namespace gangway {

// By LocalQueue.
using Bookings = std::map<std::string, DailyTotals>;

Bookings book_costs(const RunAccount& account, const std::map<std::string, Cost>& costs, Time now);

// Counts the run itself, with its waits and requeues. A run that is retried counts once, and adds only what is new.
Bookings book_run(const RunAccount& account, const Receipt& receipt, const std::optional<Receipt>& earlier, Time ended);

// What the run's objects still show, and its queues' records lack. `until_of` gives a LocalQueue's UsageRecord::until.
Bookings find_unbooked(const Snapshot& snapshot, const std::function<Time(const std::string&)>& until_of, Time now);

// What a leader has to add to one record.
struct UsageBatch {
  // From the leader's own meters.
  DailyTotals metered;
  // From find_unbooked, when it took over and the record was whole up to `caught_up_from`.
  DailyTotals caught_up;
  Time caught_up_from;
  Time until;
  bool is_closed = false;
  StepDurations durations;
  std::optional<ForecastSpread> spread;
};

// nullopt if the record has the batch already, as after a write whose answer was lost. `led_since` is the leader's.
std::optional<UsageRecord> with_batch(UsageRecord record, const UsageBatch& batch, Time led_since);

}  // namespace gangway
