#include "core/coordinator/coordinator.h"

#include "tests/catch.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;
using Runs = std::set<RunKey>;

const keys::KeyId kKey = keys::key_id("ns", true, "deploy");
const keys::Place kPlace{kKey, ""};

// A leader whose API server answers only when the test says so.
class Leader {
 public:
  Leader() {
    queues.cluster["main"].line.order = Order::kFair;
    coordinator.start_over(now);
  }

  void report(const RunKey& run, RunReport report = {.is_under_way = true}) {
    report.epoch = coordinator.view_of(run).epoch;
    coordinator.report(run, std::move(report), Time());
  }

  void want_key(const RunKey& run, int submitted) {
    report(run, {.keys = {{.at = Time(Duration(submitted)), .name = "name of " + run}, {{kPlace, {"deploy"}}}}});
  }

  Effects advance(Duration duration = 0ms) { return coordinator.advance(Time(), now += duration); }

  // The one request that is due, which must be of that kind.
  template <class Request>
  Request asked(Duration duration = 0ms) {
    const auto requests = advance(duration).requests;
    REQUIRE(requests.size() == 1);
    REQUIRE(std::holds_alternative<Request>(requests.front()));
    return std::get<Request>(requests.front());
  }

  template <class Request>
  void answer(const CoordinatorAnswer& answer = {}) {
    coordinator.answer(asked<Request>(), answer, now);
  }

  void give_key_to(const RunKey& run) {
    answer<request::ListLeases>();
    want_key(run, 1);
    answer<request::AwaitNewcomers>();
    answer<request::WriteLease>(written);
    want_key(run, 1);
    REQUIRE(holds(run));
  }

  [[nodiscard]] bool holds(const RunKey& run) const { return coordinator.view_of(run).keys[kPlace].holds; }

  const CoordinatorAnswer written{.leases = {{kKey, {.version = "7"}}}};
  Queues queues;
  Usage usage;
  Instant now{1h};
  Coordinator coordinator{queues, usage};
};

TEST_CASE_METHOD(Leader, "a key waits only for the reports of runs that can contend for it") {
  struct Row {
    std::string name;
    RunKey other;
    std::optional<RunReport> last_report;
    Duration due_in;
    bool is_awaited;
  };
  const Row row = GENERATE(values<Row>({
      {"a run that has never reported", "ns/other", std::nullopt, 0ms, true},
      {"a run with keys ahead", "ns/other", RunReport{.keys = {.has_keys_ahead = true}}, 0ms, true},
      {"the same, while it rests", "ns/other", RunReport{.keys = {.has_keys_ahead = true}}, 1s, false},
      {"a sweep without keys", "ns/other", RunReport{.is_under_way = true}, 0ms, false},
      {"a run of another namespace", "ns2/other", std::nullopt, 0ms, false},
  }));
  CAPTURE(row.name);
  give_key_to("ns/a");
  if (row.last_report) report(row.other, *row.last_report);
  coordinator.expect(row.other, now + row.due_in);
  report("ns/a", {});
  CHECK(advance().requests.empty() == row.is_awaited);
  report(row.other);
  CHECK(advance().requests.empty() != row.is_awaited);
}

TEST_CASE_METHOD(Leader, "no key waits for a report for ever") {
  give_key_to("ns/a");
  coordinator.expect("ns/silent", now);
  report("ns/a", {});
  CHECK(advance().next == now + 30s);
  CHECK(advance(29s).requests.empty());
  CHECK(!asked<request::WriteLease>(1s).change.record);
}

TEST_CASE_METHOD(Leader, "a holder that is missing from the cache keeps its key until it is known to be gone") {
  give_key_to("ns/a");
  coordinator.note_missing("ns/a", Time(), now);
  const auto search = asked<request::FindRun>();
  CHECK(search.name == "name of ns/a");
  coordinator.answer(search, GENERATE(CoordinatorAnswer(), CoordinatorAnswer{"no answer"}), now);
  CHECK(advance(4s).requests.empty());
  CHECK(holds("ns/a"));
  coordinator.answer(asked<request::FindRun>(1s), {.is_gone = true}, now);
  CHECK(!asked<request::WriteLease>().change.record);
}

TEST_CASE_METHOD(Leader, "a write that has failed is read back before the next, after a pause") {
  answer<request::ListLeases>();
  want_key("ns/a", 1);
  answer<request::AwaitNewcomers>();
  const auto write = asked<request::WriteLease>();
  coordinator.answer(write, {"no answer"}, now);
  CHECK(coordinator.view_of("ns/a").keys[kPlace].trouble == "no answer");
  want_key("ns/a", 1);
  CHECK(advance(999ms).requests.empty());
  coordinator.answer(asked<request::ReadLease>(1ms), {.leases = {{kKey, {*write.change.record, "7"}}}}, now);
  want_key("ns/a", 1);
  CHECK(advance().requests.empty());
  CHECK(holds("ns/a"));
}

TEST_CASE_METHOD(Leader, "a plan that began before the Leases were read gives up no key") {
  const SharedView early = coordinator.view_of("ns/a");
  CHECK(!early.knows_holders);
  answer<request::ListLeases>({.leases = {{kKey, {{.holders = {{"ns/a", "a"}}}, "7"}}}});
  advance();
  coordinator.report("ns/a", {.epoch = early.epoch}, Time());
  const Effects effects = advance(1min);
  CHECK(effects.wake == Runs{"ns/a"});
  CHECK(effects.requests.empty());
  CHECK(holds("ns/a"));
}

TEST_CASE_METHOD(Leader, "the lines wait ten seconds for a new leader's plans, and then 100 ms for any") {
  const RunReport in_line{.line = {.standings = {{"main", {}}}}, .is_under_way = true};
  coordinator.expect("ns/silent", now);
  for (const Duration patience : {10'000ms, 100ms}) {
    report("ns/a", in_line);
    CHECK(!advance().lines_have_advanced);
    CHECK(!advance(patience - 1ms).lines_have_advanced);
    CHECK(advance(1ms).lines_have_advanced);
  }
  report("ns/silent", {});
  coordinator.expect("ns/silent", now);
  report("ns/a", in_line);
  CHECK(advance().lines_have_advanced);
}

}  // namespace
}  // namespace gangway
