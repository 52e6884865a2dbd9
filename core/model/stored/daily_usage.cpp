#include "core/model/stored/daily_usage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"

namespace gangway {
namespace {

using nlohmann::json;

constexpr int kRecordVersion = 1;
// All of an object's annotations may have 256 KiB.
constexpr std::size_t kMostBytes = 96 << 10;

std::optional<Day> parse_day(std::string_view text) {
  const auto time = parse_time(fmt::format("{}T00:00:00Z", text));
  return time ? std::optional(day_of(*time)) : std::nullopt;
}

// A row has the runs, the partial ones, the seconds waited and the requeues, and then what was held and lost of each
// resource. Zeros at its end are left out.
UsageTotals read_row(JsonView row, const std::vector<std::string>& resources) {
  std::vector<double> numbers;
  for (const JsonView number : row.items()) numbers.push_back(read_amount(number));
  numbers.resize(4 + 2 * resources.size());
  const auto count = [&](std::size_t index) { return std::llround(std::min(numbers[index], 1e12)); };
  UsageTotals totals{count(0), count(1), std::chrono::seconds(count(2)), count(3)};
  for (std::size_t index = 0; index < resources.size(); ++index) {
    if (const double held = numbers[4 + 2 * index]; held > 0) totals.cost.held[resources[index]] = held;
    if (const double lost = numbers[5 + 2 * index]; lost > 0) totals.cost.lost[resources[index]] = lost;
  }
  return totals;
}

json write_row(const UsageTotals& totals, const std::set<std::string>& resources) {
  json row{totals.runs, totals.partial, std::chrono::round<std::chrono::seconds>(totals.waited).count(),
           totals.requeues};
  const json held = as_json(totals.cost.held);
  const json lost = as_json(totals.cost.lost);
  for (const std::string& resource : resources) {
    row.push_back(held.value(resource, json(0)));
    row.push_back(lost.value(resource, json(0)));
  }
  while (!row.empty() && row.back() == 0) row.erase(row.size() - 1);
  return row;
}

// Returns false if there is nothing left to merge.
bool merge_smaller_half(DailyTotals& totals, std::string UsageKey::*field) {
  ResourceSeconds whole;
  std::map<std::string, ResourceSeconds> held;
  for (const auto& [key, each] : totals) {
    add(whole, each.cost.held);
    if (key.*field != kOthers) add(held[key.*field], each.cost.held);
  }
  std::vector<std::pair<double, std::string>> by_share;
  for (const auto& [name, amounts] : held) {
    double share = 0;
    for (const auto& [resource, amount] : amounts) share = std::max(share, amount / whole[resource]);
    by_share.emplace_back(share, name);
  }
  std::ranges::sort(by_share);
  std::set<std::string> smaller;
  for (std::size_t index = 0; 2 * index < by_share.size(); ++index) smaller.insert(by_share[index].second);
  for (const auto& [old_key, each] : std::exchange(totals, {})) {
    UsageKey key = old_key;
    if (smaller.contains(key.*field)) key.*field = kOthers;
    totals[key] += each;
  }
  return !smaller.empty();
}

}  // namespace

std::string format_day(Day day) { return format_time(day).substr(0, sizeof("2026-01-02") - 1); }

UsageTotals& UsageTotals::operator+=(const UsageTotals& more) {
  runs += more.runs;
  partial += more.partial;
  waited += more.waited;
  requeues += more.requeues;
  cost += more.cost;
  return *this;
}

void add(DailyTotals& sum, const DailyTotals& more) {
  for (const auto& [key, totals] : more) sum[key] += totals;
}

UsageRecord read_usage_record(std::string_view annotation) {
  JsonParser parser;
  const JsonView stored = parser.try_parse(annotation);
  const auto until = parse_time(stored["until"].str());
  if (!until) return {};
  UsageRecord record{.until = *until,
                     .is_closed = stored["closed"].is_true(),
                     .is_later_version = stored["version"].integer() > kRecordVersion};
  for (const JsonView gap : stored["gaps"].items()) {
    if (const auto day = parse_day(gap.str())) record.gaps.insert(*day);
  }
  std::vector<std::string> resources;
  for (const JsonView resource : stored["resources"].items()) resources.push_back(resource.text());
  for (const JsonView series : stored["totals"].items()) {
    for (const auto [text, row] : series["days"].members()) {
      if (const auto day = parse_day(text))
        record.totals[{series["origin"].text(), series["user"].text(), series["repeat"].is_true(), *day}] +=
            read_row(row, resources);
    }
  }
  for (const auto [series, samples] : stored["durations"].members()) {
    for (const JsonView took : samples.items())
      record.durations[std::string(series)].emplace_back(std::llround(std::min(read_amount(took), 1e12)));
  }
  constexpr double kWidestSpread = 1000;
  const ForecastSpread spread{read_amount(stored["spread"]["low"]), read_amount(stored["spread"]["high"])};
  if (0 < spread.low && spread.low <= spread.high && spread.high < kWidestSpread) record.spread = spread;
  return record;
}

std::string write_usage_record(const UsageRecord& record) {
  std::set<std::string> resources;
  for (const auto& [key, totals] : record.totals) {
    for (const auto& entry : totals.cost.held) resources.insert(entry.first);
  }
  json stored{{"version", kRecordVersion},
              {"until", format_micro_time(record.until)},
              {"closed", record.is_closed},
              {"resources", resources}};
  for (const Day day : record.gaps) stored["gaps"].push_back(format_day(day));
  json& all = stored["totals"] = json::array();
  std::optional<UsageKey> last;
  for (const auto& [key, totals] : record.totals) {
    if (!last || UsageKey{key.origin, key.user, key.is_repeat, last->day} != *last) {
      all.push_back({{"origin", key.origin}, {"user", key.user}});
      if (key.is_repeat) all.back()["repeat"] = true;
    }
    all.back()["days"][format_day(key.day)] = write_row(totals, resources);
    last = key;
  }
  for (const auto& [series, samples] : record.durations) {
    for (const Duration took : samples) stored["durations"][series].push_back(took.count());
  }
  if (record.spread) stored["spread"] = {{"low", record.spread->low}, {"high", record.spread->high}};
  return to_text(stored);
}

void keep_within_bounds(UsageRecord& record) {
  const Day oldest = day_of(record.until) - kDaysKept;
  std::erase_if(record.totals, [&](const auto& entry) { return entry.first.day < oldest; });
  std::erase_if(record.gaps, [&](Day day) { return day < oldest; });
  for (const auto field : {&UsageKey::origin, &UsageKey::user}) {
    while (write_usage_record(record).size() > kMostBytes && merge_smaller_half(record.totals, field)) continue;
  }
}

}  // namespace gangway
