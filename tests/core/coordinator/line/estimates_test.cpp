// History, forecasts, and which of those are written.

#include "core/coordinator/line/history.h"
#include "core/coordinator/line/notice_publisher.h"
#include "tests/catch.h"
#include "tests/core/coordinator/line/queue.h"

namespace gangway::line {
namespace {

using namespace std::chrono_literals;

TEST_CASE("an estimate comes from history, then from what is declared, and never passes the limit") {
  History history;
  history.learn("seen", 10s);
  history.learn("seen", 30s);
  CHECK(history.estimate({"new"}) == std::nullopt);
  CHECK(history.estimate({"seen"}) == Estimate{20s, 30s});
  CHECK(history.estimate({"seen", 5s}) == Estimate{20s, 30s});
  CHECK(history.estimate({"new", 5s}) == Estimate{5s, 5s});
  CHECK(history.estimate({"seen", std::nullopt, 25s}) == Estimate{20s, 25s});
  CHECK(history.estimate({"new", std::nullopt, 25s}) == Estimate{25s, 25s});
}

TEST_CASE("history forgets old laps, and the series that it has not heard of for longest") {
  History history;
  history.learn("kept", 1h);
  history.learn("lost", 1s);
  for (std::size_t activity = 0; activity < History::kMostSamples; ++activity) history.learn("kept", 2s);
  for (std::size_t series = 1; series < History::kMostSeries; ++series) history.learn(std::to_string(series), 1s);
  CHECK(history.estimate({"kept"}) == Estimate{2s, 2s});
  CHECK(history.estimate({"lost"}) == std::nullopt);
}

TEST_CASE("work left is in seconds of the whole queue") {
  const Resources whole{{"cpu", 8 * kOne}};
  const RemainingWork known{{"a", 10s}, {{"cpu", 2 * kOne}}, 4};
  const RemainingWork unknown{{"b"}, {{"cpu", 4 * kOne}}, 1};
  CHECK(History().work_left(std::array{known}, whole) == 10);
  CHECK(History().work_left(std::array{known, unknown}, whole) == 15);
  CHECK(History().work_left(std::array{unknown}, whole) == std::nullopt);
}

TEST_CASE("a forecast plays the line forward") {
  const auto waits = [](std::optional<Duration> takes) {
    TestQueue queue({Order::kOldest});
    queue.add_run({.name = "full", .holds = {{.cpu = 8, .age = 20s, .takes = takes}}});
    queue.add_run({.name = "second", .age = 1s, .waits = {{.cpu = 8, .takes = takes}}});
    queue.add_run({.name = "first", .age = 2s, .waits = {{.cpu = 8, .count = 2, .takes = takes}}});
    std::vector<std::pair<RunKey, std::optional<Duration>>> all;
    for (const Prospect& each : forecast(queue.line, queue.room, kNow)) all.emplace_back(each.run, each.wait);
    return all;
  };
  using Waits = decltype(waits({}));
  CHECK(waits(1min) == Waits{{"team/first", 40s}, {"team/second", 160s}});
  CHECK(waits(std::nullopt) == Waits{{"team/first", std::nullopt}, {"team/second", std::nullopt}});
}

TEST_CASE("ranges follow how wrong the last forecasts were") {
  Calibration calibration;
  const TimeRange guessed = calibration.range(90s, kNow);
  CHECK(guessed == TimeRange{kNow + 40s, kNow + 191s});
  for (int each = 0; each < 20; ++each) calibration.learn(90s, each % 2 == 0 ? 140s : 190s);
  CHECK(calibration.range(90s, kNow) == TimeRange{kNow + 140s, kNow + 191s});
}

TEST_CASE("no start is foreseen behind a step that has outlasted its history, or whose history is erratic") {
  const bool is_late = GENERATE(true, false);
  TestQueue queue({Order::kOldest});
  queue.add_run({.name = "long", .holds = {{.cpu = 8, .age = 40min, .takes = is_late ? 1min : 1h}}});
  queue.add_run({.name = "next", .waits = {{.takes = 1min}}});
  queue.line.change(queue.line.number_of("team/long").value(), [&](Standing& standing) {
    standing.run_name = "long";
    standing.holdings.front().timing.estimate.value().is_erratic = !is_late;
  });
  const Prospect prospect = forecast(queue.line, queue.room, kNow).at(0);
  CHECK(prospect.wait == std::nullopt);
  CHECK(prospect.after == Predecessor{"long", kNow - 40min, false, is_late});
}

TEST_CASE("a new leader starts from the newest stored spread, until it has learnt its own") {
  Calibration next;
  CHECK(!next.spread());
  next.recall({1, 3}, kNow);
  next.recall({1, 9}, kNow - 1h);
  CHECK(next.range(90s, kNow).latest == kNow + 291s);
  for (int wait = 0; wait < 20; ++wait) next.learn(1min, 1min);
  next.recall({1, 9}, kNow + 1h);
  CHECK(next.spread() == ForecastSpread{1, 1});
}

TEST_CASE("history that is stored gives the next leader the same estimates") {
  History history;
  for (const Duration took : {1min, 100min}) history.learn("team/train", took);
  history.learn("other/train", 1s);
  History next;
  next.recall(history.recent("team/", 50));
  CHECK(next.estimate({"team/train"}) == Estimate{50min + 30s, 100min, true});
  CHECK(next.estimate({"other/train"}) == std::nullopt);
}

TEST_CASE("a range is narrow while it ends within five times its start, or two minutes after it") {
  const auto [from, to, is_shown] = GENERATE(table<Duration, Duration, bool>(
      {{10min, 50min, true}, {10min, 51min, false}, {0s, 2min, true}, {-1min, 3min, false}, {10s, 130s, true}}));
  CHECK(is_narrow({kNow + from, kNow + to}, kNow) == is_shown);
}

TEST_CASE("positions beyond ten are rounded") {
  const std::map<std::size_t, int> cases{{1, 1}, {10, 10}, {14, 10}, {15, 20}, {100, 100}, {149, 100}, {8765, 9000}};
  for (const auto& [exact, shown] : cases) CHECK(rounded_position(exact) == shown);
}

TEST_CASE("writes keep to one rate however long the line is, and reach every run in the end") {
  const std::size_t length = GENERATE(200U, 2000U);
  TestQueue queue({Order::kOldest});
  std::vector<Prospect> prospects;
  for (std::size_t run = 0; run < length; ++run) {
    queue.add_run({.name = std::to_string(run), .waits = {{.age = 1min}}});
    prospects.push_back({"team/" + std::to_string(run)});
  }
  Calibration calibration;
  NoticePublisher publisher{calibration};
  WriteAllowance allowance;
  std::size_t writes = 0;
  for (Duration since = 0s; since < 10min; since += 2s) {
    writes += publisher.publish(queue.line, prospects, kNow + since, allowance).size();
    REQUIRE(std::cmp_less_equal(writes, WriteAllowance::kBurst + since / WriteAllowance::kInterval));
  }
  // Nothing changed, so none was written twice.
  CHECK(writes == length);
}

}  // namespace
}  // namespace gangway::line
