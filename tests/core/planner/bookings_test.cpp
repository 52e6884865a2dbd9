#include "core/planner/bookings.h"

#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

constexpr Time kBegan = Scenario::kCreated;

UsageTotals sum_of(const DailyTotals& all) {
  UsageTotals sum;
  for (const auto& entry : all) sum += entry.second;
  return sum;
}

TEST_CASE("what a record lacks of a run that has ended") {
  const auto [until, runs, seconds] = GENERATE(table<Duration, int, double>({{-1s, 1, 25}, {15s, 1, 10}, {40s, 0, 0}}));
  Scenario s({});
  auto pod = s.pod().enqueued().ended(Progress::kSucceeded);
  pod->started_at = kBegan + 5s;
  pod->ended_at = kBegan + 25s;
  s.run.ended = true;
  s.run.submitted = kBegan;
  s.run.ended_at = kBegan + 30s;
  s.run.receipt = write_receipt({{{"default", {{{"cpu", 25}}}}}});
  const auto until_of = [time = kBegan + until](const std::string& /*queue*/) { return time; };
  UsageTotals sum = sum_of(find_unbooked(s.snapshot(), until_of, kBegan + 1h)["default"]);
  CHECK(sum.runs == runs);
  CHECK(sum.cost.held["cpu"] == seconds);
}

TEST_CASE("what a run holds over midnight counts on both days") {
  Scenario s({});
  s.pod().enqueued().running()->started_at = kBegan;
  const auto never = [](const std::string& /*queue*/) { return Time(); };
  std::vector<double> hours;
  Bookings bookings = find_unbooked(s.snapshot(), never, kBegan + 25h);
  for (const auto& entry : bookings["default"]) hours.push_back(entry.second.cost.held.at("cpu") / 3600);
  CHECK(hours == std::vector<double>{23, 2});
}

TEST_CASE("a run counts once, though it is in two queues and is retried") {
  const RunAccount account{"train", "ann", "home"};
  const Receipt first{{{"a", {}}, {"b", {}}}, 3s, 1};
  const Bookings both = book_run(account, first, std::nullopt, kBegan);
  CHECK(!both.at("a").begin()->first.is_repeat);
  CHECK(both.at("b").begin()->first.is_repeat);
  CHECK(sum_of(book_run(account, {{{"a", {}}}, 5s, 1}, first, kBegan).at("a")) == UsageTotals{.waited = 2s});
  CHECK(sum_of(book_run(account, {}, std::nullopt, kBegan).at("home")).runs == 1);
}

TEST_CASE("a batch is added once") {
  const DailyTotals one_run{{{.day = day_of(kBegan)}, {.runs = 1}}};
  const UsageBatch batch{one_run, one_run, kBegan, kBegan + 2min};
  const Time led_since = kBegan + 2s;
  const UsageRecord added = with_batch({.until = kBegan}, batch, led_since).value();
  CHECK(sum_of(added.totals).runs == 2);
  CHECK(added.gaps.empty());
  CHECK(!with_batch(added, batch, led_since));
  CHECK(!with_batch({.is_later_version = true}, batch, led_since));

  SECTION("and what the last leader may have added meanwhile is left out") {
    const UsageRecord late = with_batch({.until = kBegan + 1s}, batch, led_since).value();
    CHECK(sum_of(late.totals).runs == 1);
    CHECK(late.gaps.size() == 1);
  }
  SECTION("and so is marked the work of a leader that wrote nothing at all") {
    CHECK(with_batch({.until = kBegan}, batch, kBegan + 1min).value().gaps.size() == 1);
  }
  SECTION("and a leader that did not close the record leaves a gap") {
    CHECK(with_batch({.until = kBegan, .is_closed = false}, batch, led_since).value().gaps.size() == 1);
  }
}

}  // namespace
}  // namespace gangway::testing
