#include "core/model/stored/daily_usage.h"

#include "tests/catch.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr Day kToday{days(20'000)};

TEST_CASE("a record reads as it was written") {
  UsageRecord record{.until = kToday + 1500ms,
                     .is_closed = false,
                     .gaps = {kToday},
                     .durations = {{"a/b", {1ms, 2s}}},
                     .spread = {{0.25, 3}}};
  record.totals[{"train \"x\"", "ann", false, kToday}] = {
      2, 1, 3s, 4, {{{"cpu", 0.25}, {"memory", 1e15}}, {{"cpu", 0.125}}}};
  record.totals[{"train \"x\"", "ann", false, kToday - days(1)}].runs = 1;
  record.totals[{"train \"x\"", "ann", true, kToday}].runs = 1;
  const UsageRecord read = read_usage_record(write_usage_record(record));
  CHECK(read.totals == record.totals);
  CHECK(std::tie(read.until, read.is_closed, read.gaps, read.durations, read.spread) ==
        std::tie(record.until, record.is_closed, record.gaps, record.durations, record.spread));
}

TEST_CASE("a damaged record gives no figure that is not one") {
  for (const char* text : {"", "{", "[]", R"({"until": 3})"}) CHECK(read_usage_record(text).until == Time());
  const UsageRecord odd = read_usage_record(R"({"until": "2026-01-02T00:00:00Z", "resources": ["cpu"],
      "totals": [{"days": {"soon": [1], "2026-01-02": [-1, "x", null, 1e99, 1e99]}}]})");
  REQUIRE(odd.totals.size() == 1);
  CHECK(odd.totals.begin()->second == UsageTotals());
}

TEST_CASE("a record that is too large keeps its sums, and the names of those that held most") {
  UsageRecord record{.until = kToday};
  record.totals[{"expired", "", false, kToday - days(93)}].cost.held["cpu"] = 7;
  record.totals[{"large", "ann", false, kToday}] = {.runs = 1, .cost = {{{"gpu", 5}}}};
  for (int run = 0; run < 5000; ++run)
    record.totals[{"commit-" + std::to_string(run), "ci", false, kToday - days(run % 92)}] = {.runs = 1,
                                                                                              .cost = {{{"cpu", 2}}}};
  keep_within_bounds(record);
  CHECK(write_usage_record(record).size() <= 96U << 10U);
  UsageTotals sum;
  for (const auto& entry : record.totals) sum += entry.second;
  CHECK(sum == UsageTotals{.runs = 5001, .cost = {{{"cpu", 10'000}, {"gpu", 5}}}});
  CHECK(record.totals.contains({"large", "ann", false, kToday}));
  CHECK(record.totals.contains({std::string(kOthers), "ci", false, kToday}));
}

}  // namespace
}  // namespace gangway
