// What the runs of one LocalQueue have held, day by day, as the annotation mark::kDailyUsage has it.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/stored/receipt.h"

namespace gangway {

// In UTC.
using Day = std::chrono::sys_days;
inline constexpr std::chrono::days kDaysKept{92};
inline Day day_of(Time time) { return std::chrono::floor<std::chrono::days>(time); }
// 2026-01-02
std::string format_day(Day day);

// Stands for the origins or users for which a record has no room.
inline constexpr std::string_view kOthers = "(others)";

struct UsageTotals {
  // These four count on the day on which a run ends.
  std::int64_t runs = 0;
  // So many of their receipts say `partial`.
  std::int64_t partial = 0;
  Duration waited{};
  std::int64_t requeues = 0;
  Cost cost;

  UsageTotals& operator+=(const UsageTotals& more);
  bool operator==(const UsageTotals&) const = default;
};

struct UsageKey {
  std::string origin;
  std::string user;
  // The runs are counted in another of their queues too.
  bool is_repeat = false;
  Day day;
  auto operator<=>(const UsageKey&) const = default;
};

using DailyTotals = std::map<UsageKey, UsageTotals>;
void add(DailyTotals& sum, const DailyTotals& more);

// By line::Timing::series: how long the last steps took.
using StepDurations = std::map<std::string, std::vector<Duration>>;
inline constexpr std::size_t kMostSeriesStored = 50;

// Most waits in a ClusterQueue have lain between these multiples of their forecasts.
struct ForecastSpread {
  double low = 0;
  double high = 0;
  bool operator==(const ForecastSpread&) const = default;
};

struct UsageRecord {
  // Whatever was held before this is in the totals, and is never added again.
  Time until;
  // The leader had nothing left to add when it wrote this.
  bool is_closed = true;
  // The days on which a leader has gone with totals that it had not written.
  std::set<Day> gaps;
  DailyTotals totals;
  StepDurations durations;
  std::optional<ForecastSpread> spread;
  // A later release has written it, so this one must not.
  bool is_later_version = false;
};

// One that is missing or damaged reads as empty.
UsageRecord read_usage_record(std::string_view annotation);
std::string write_usage_record(const UsageRecord& record);

// Drops the days that are too old. If the rest is too large for an annotation, the origins that have held least become
// kOthers, and then the users.
void keep_within_bounds(UsageRecord& record);

}  // namespace gangway
