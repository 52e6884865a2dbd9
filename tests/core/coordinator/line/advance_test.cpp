#include <functional>

#include "tests/catch.h"
#include "tests/core/coordinator/line/queue.h"

namespace gangway::line {
namespace {

using namespace std::chrono_literals;

struct Turn {
  std::string name;
  Terms terms;
  std::vector<TestRun> runs;
  std::string expected;
  std::function<void(Room&)> edit_room = [](Room&) {};
};

void check_turns(const std::vector<Turn>& cases) {
  for (const Turn& each : cases) {
    DYNAMIC_SECTION(each.name) {
      TestQueue queue(each.terms);
      for (const TestRun& run : each.runs) queue.add_run(run);
      each.edit_room(queue.room);
      CHECK(queue.advance_at(kNow) == each.expected);
      // With no news, nothing more is sent.
      CHECK(advance(queue.line, queue.room, kNow).told.empty());
    }
  }
}

TEST_CASE("whose step goes next") {
  // Two CPUs are free.
  const std::vector<TestRun> runs{
      {"old", 30s, 50, {{.count = 4}}, {}, {{.count = 3, .age = 1s}}},
      {"ready", 20s, 90, {{.count = 2}}, {}, {{.count = 3, .age = 9s}}},
      {"empty", 10s, 70, {}, {}, {{.count = 3, .age = 2s}}},
      {"short", 5s, 10, {}, {}, {{.age = 3s}}},
  };
  const auto unknown = [&](std::vector<TestRun> all) {
    for (TestRun& run : all) run.work_left.reset();
    return all;
  };
  check_turns({
      {"step", {Order::kStep}, runs, "start ready1, start ready2, stand by ready3"},
      {"oldest", {Order::kOldest}, runs, "start old1, start old2, stand by old3"},
      {"fair", {Order::kFair}, runs, "start empty1, start short1, stand by empty2"},
      {"shortest", {Order::kShortest}, runs, "start short1, start old1, stand by old2"},
      {"shortest with no history is fair",
       {Order::kShortest},
       unknown(runs),
       "start empty1, start short1, stand by empty2"},
      {"a run that has waited for the limit counts as oldest, for one step",
       {Order::kShortest, 8s},
       runs,
       "start ready1, start short1, stand by old1"},
  });
}

TEST_CASE("what the order leaves alone") {
  const TestRun busy{.name = "busy", .holds = {{.count = 6}}};
  const TestRun full{.name = "full", .holds = {{.count = 8}}};
  const TestRun wide{.name = "wide", .age = 9s, .waits = {{.cpu = 4}}};
  const TestRun small{.name = "small", .waits = {{.count = 3}}};
  const TestRun urgent{.name = "urgent", .waits = {{.cpu = 2, .count = 2, .priority = 10}}};
  const Terms oldest{Order::kOldest};
  check_turns({
      {"what fits passes what does not", oldest, {busy, wide, small}, "start small1, start small2, stand by wide1"},
      {"but not under StrictFIFO",
       {.order = Order::kOldest, .strict_fifo = true},
       {busy, wide, small},
       "stand by wide1"},
      {"priority comes first", oldest, {busy, small, urgent}, "start urgent1, stand by small1, stand by urgent2"},
      {"what can preempt goes at once",
       oldest,
       {full, urgent},
       "start urgent1, start urgent2",
       [](Room& room) { room.preemptible[0] = cpus(8); }},
      {"what Kueue has takes its room first",
       oldest,
       {busy, {.name = "old", .age = 9s, .waits = {{.cpu = 2}}}, {.name = "sent", .enqueued = {{}}}},
       "start sent1, stand by old1"},
      {"a step that would overtake a higher priority is taken back",
       oldest,
       {full, {.name = "sent", .enqueued = {{}}}, urgent},
       "recall sent1, stand by urgent1"},
      {"each shape stands by where Kueue may preempt more than is estimated",
       oldest,
       {full, wide, small},
       "stand by wide1, stand by small1",
       [](Room& room) { room.may_get_more = true; }},
      {"a quota's worth stands by where other queues would take what comes free",
       oldest,
       {full, {.name = "a", .waits = {{.cpu = 4, .count = 5}}}},
       "stand by a1, stand by a2",
       [](Room& room) { room.contested = true; }},
      {"or where others' Workloads wait in the same queue",
       oldest,
       {full, {.name = "a", .waits = {{.cpu = 4, .count = 5}}}},
       "stand by a1, stand by a2",
       [](Room& room) {
         room.foreign = cpus(1);
         room.pending = 200;
       }},
      {"each LocalQueue stands by where Kueue shares between them",
       {.order = Order::kOldest, .shares_by_local_queue = true},
       {full, small, {.name = "other", .waits = {{.local_queue = "other/main"}}}},
       "stand by small1, stand by other1"},
  });
}

TEST_CASE("a starved gang") {
  // Two CPUs are free, and the rest will be in a minute.
  const TestRun busy{.name = "busy", .holds = {{.cpu = 6, .takes = 1min}}};
  const auto gang = [](int cpu, Duration age) {
    return TestRun{.name = "gang", .waits = {{.cpu = cpu, .wide = true, .age = age}}};
  };
  const auto step = [](const Steps& steps) { return TestRun{.name = "step", .waits = {steps}}; };
  const Terms limit{Order::kStep, 10s};
  check_turns({
      {"has not waited long enough", limit, {busy, gang(8, 9s), step({})}, "start step1, stand by gang1"},
      {"holds back a step of unknown length", limit, {busy, gang(8, 10s), step({})}, "stand by gang1"},
      {"holds back a step that would end late", limit, {busy, gang(8, 10s), step({.takes = 61s})}, "stand by gang1"},
      {"lets in a step that ends in time",
       limit,
       {busy, gang(8, 10s), step({.takes = 60s})},
       "start step1, stand by gang1"},
      {"lets in as many as leave it room",
       limit,
       {busy, gang(7, 10s), step({.count = 2})},
       "start step1, stand by gang1"},
      {"lets in a higher priority", limit, {busy, gang(8, 10s), step({.priority = 1})}, "start step1, stand by gang1"},
      {"holds back a lower priority", limit, {busy, gang(8, 10s), step({.priority = -1})}, "stand by gang1"},
      {"lets in what a holder waits for",
       limit,
       {busy, gang(8, 10s), step({.frees_quota = true})},
       "start step1, stand by gang1"},
      {"holds back nothing if it can never fit", limit, {busy, gang(9, 10s), step({})}, "start step1, stand by gang1"},
      {"or needs what others' Workloads hold",
       limit,
       {busy, gang(8, 10s), step({})},
       "start step1, stand by gang1",
       [](Room& room) { room.foreign = cpus(1); }},
      {"has an enqueued step taken back",
       limit,
       {{.name = "full", .holds = {{.count = 8}}}, gang(8, 10s), {.name = "sent", .enqueued = {{}}}},
       "stand by gang1, recall sent1"},
      {"goes before an older run",
       {Order::kOldest, 10s},
       {{.name = "old", .age = 1h, .waits = {{}}}, gang(8, 10s)},
       "start gang1, stand by old1"},
      {"goes before one that starved later",
       limit,
       {busy, {.name = "later", .waits = {{.cpu = 2, .wide = true, .age = 11s}}}, gang(8, 12s)},
       "stand by gang1"},
  });
}

TEST_CASE("nothing stands by that could take the room of what is about to start") {
  TestQueue queue({Order::kOldest});
  queue.add_run({.name = "first", .age = 9s, .waits = {{.cpu = 8}}});
  queue.add_run({.name = "second", .waits = {{}}});
  CHECK(queue.advance_at(kNow, false) == "start first1");
  CHECK(queue.advance_at(kNow) == "start first1, stand by second1");
}

TEST_CASE("what Kueue refuses though it seems to fit does not keep others from the room") {
  TestQueue queue({Order::kOldest});
  queue.add_run({.name = "refused", .age = 9s, .enqueued = {{.cpu = 8}}});
  queue.add_run({.name = "other", .waits = {{.count = 2}}});
  CHECK(queue.advance_at(kNow, false) == "start refused1");
  CHECK(queue.advance_at(kNow + 3s) == "start other1, start other2, stand by refused1");
}

TEST_CASE("many that Kueue refuses keep the room no longer than one does") {
  TestQueue queue({Order::kOldest});
  queue.add_run({.name = "refused", .age = 9s, .enqueued = {{.cpu = 8}, {.cpu = 7}}});
  queue.add_run({.name = "other", .waits = {{.cpu = 2}}});
  CHECK(queue.advance_at(kNow, false) == "start refused1, stand by refused2");
  CHECK(queue.advance_at(kNow + 3s) == "start other1, stand by refused1, stand by refused2");
}

TEST_CASE("what Kueue refuses is not taken back and sent again while a higher priority waits") {
  TestQueue queue({Order::kOldest});
  queue.add_run({.name = "busy", .holds = {{.count = 7}}});
  queue.add_run({.name = "urgent", .waits = {{.cpu = 4, .count = 2, .priority = 10}}});
  queue.add_run({.name = "low", .enqueued = {{}}, .waits = {{}}});
  CHECK(queue.advance_at(kNow, false) == "start low1, stand by urgent1");
  CHECK(queue.advance_at(kNow + 3s) == "stand by urgent1, stand by low1");
}

}  // namespace
}  // namespace gangway::line
