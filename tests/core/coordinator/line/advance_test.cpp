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

TEST_CASE("under StrictFIFO the first makes way only for a run without which it could never fit") {
  const auto [cpu, expected] =
      GENERATE(table<int, std::string>({{8, "start daemon1, recall first1"}, {6, "stand by first1"}}));
  TestQueue queue({.strict_fifo = true});
  queue.add_run({.name = "first", .enqueued = {{.cpu = cpu, .age = 9s}}});
  queue.add_run({.name = "daemon", .holds = {{.cpu = 2}}, .waits = {{}}});
  queue.add_run({.name = "busy", .holds = {{.cpu = 2}}});
  queue.room.standstill = {.stalled = {"daemon2"}, .awaited = {{"team/daemon", cpus(1)}}};
  CHECK(queue.advance_at(kNow) == expected);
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

TEST_CASE("fair shares between namespaces, then submitters, then runs") {
  const auto run = [](const char* name, const char* ns, const char* submitter, int holds) {
    TestRun made{.name = name, .waits = {{.count = 3}}, .ns = ns, .submitter = submitter};
    if (holds > 0) made.holds = {{.count = holds}};
    return made;
  };
  const TestRun busy{.name = "busy", .holds = {{.count = 7}}, .ns = "other"};
  const Terms fair{Order::kFair};
  check_turns({
      {"a namespace gains nothing by many runs",
       fair,
       {run("a", "red", "", 3), run("b", "red", "", 0), run("c", "red", "", 3), run("d", "blue", "", 1)},
       "start d1, stand by d2"},
      {"nor does a submitter",
       fair,
       {run("a", "red", "x", 3), run("b", "red", "x", 0), run("c", "red", "x", 3), run("d", "red", "y", 1)},
       "start d1, stand by d2"},
      {"a tie goes to whoever was served longest ago",
       fair,
       {busy,
        {.name = "old", .age = 9s, .waits = {{}}, .served = 1s},
        {.name = "mid", .age = 8s, .waits = {{}}, .served = 5s},
        {.name = "new", .waits = {{}}}},
       "start new1, stand by mid1"},
  });
}

TEST_CASE("an urgent run takes its own namespace's turns, and no others") {
  const std::vector<TestRun> runs{
      {.name = "busy", .holds = {{.count = 5}}, .ns = "other"},
      {.name = "low", .age = 9s, .waits = {{.age = 9s}}, .ns = "red"},
      {.name = "blue", .age = 5s, .waits = {{.age = 5s}}, .ns = "blue"},
      {.name = "high", .age = 1s, .waits = {{.count = 2, .age = 1s}}, .ns = "red", .urgency = 1},
  };
  const std::string expected = "start high1, start blue1, start high2, stand by low1";
  check_turns({
      {"step", {Order::kStep}, runs, expected},
      {"oldest", {Order::kOldest}, runs, expected},
      {"fair", {Order::kFair}, runs, expected},
  });
}

TEST_CASE("what stands by is taken back only for a ticket that has a right to its place") {
  const TestRun full{.name = "full", .holds = {{.count = 8}}};
  const TestRun sent{.name = "sent", .enqueued = {{.age = 5s}}};
  const auto other = [](const Steps& steps, int urgency = 0) {
    return TestRun{.name = "other", .waits = {steps}, .urgency = urgency};
  };
  const std::string swapped = "recall sent1, stand by other1";
  check_turns({
      {"one that was requeued", {}, {full, sent, other({.age = 9s, .is_requeued = true})}, swapped},
      {"also under fair", {Order::kFair}, {full, sent, other({.age = 9s, .is_requeued = true})}, swapped},
      {"unless it is younger", {}, {full, sent, other({.age = 1s, .is_requeued = true})}, "stand by sent1"},
      {"not one that was only taken back itself", {}, {full, sent, other({.age = 9s})}, "stand by sent1"},
      {"a more urgent one", {Order::kFair}, {full, sent, other({}, 1)}, swapped},
      {"one for which a circle was broken",
       {},
       {full, sent, other({})},
       swapped,
       [](Room& room) { room.standstill.rescued = {"team/other"}; }},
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
       [](Room& room) { room.foreign_pending = 1; }},
      {"and then one for each of those",
       oldest,
       {full, {.name = "a", .waits = {{.cpu = 4, .count = 5}}}},
       "stand by a1, stand by a2, stand by a3",
       [](Room& room) { room.foreign_pending = 3; }},
      {"what lacks another resource stands by too",
       oldest,
       {full, wide, {.name = "gpu", .waits = {{.need = Need{{{{{"f/gpu", kOne}}}}}}}}},
       "stand by wide1, stand by gpu1"},
      {"where Kueue shares between LocalQueues, none waits for the priority of another",
       {.order = Order::kOldest, .shares_by_local_queue = true},
       {full, urgent, {.name = "other", .waits = {{.local_queue = "other"}}}},
       "stand by urgent1, stand by other1"},
      {"each LocalQueue stands by where Kueue shares between them",
       {.order = Order::kOldest, .shares_by_local_queue = true},
       {full, small, {.name = "other", .waits = {{.local_queue = "other"}}}},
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
      {"or what will not end by itself",
       limit,
       {busy, gang(8, 10s), step({})},
       "start step1, stand by gang1",
       [](Room& room) { room.standstill.lasting = {"busy1"}; }},
      {"lets in what a stalled holder waits for",
       limit,
       {busy, gang(8, 10s), step({})},
       "start step1, stand by gang1",
       [](Room& room) { room.standstill.awaited["team/step"] = cpus(1); }},
      {"unless that holds something else",
       limit,
       {busy, gang(8, 10s), step({})},
       "stand by gang1",
       [](Room& room) {
         room.standstill.awaited["team/step"] = {{"f/slot", 1}};
       }},
      {"may be a single step",
       limit,
       {busy, {.name = "wide", .enqueued = {{.cpu = 8, .age = 10s}}}, step({})},
       "stand by wide1"},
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

TEST_CASE("room is kept only in the resources and the flavor that a starved gang lacks") {
  TestQueue queue({Order::kStep, 10s});
  const Resources spot{{"spot/cpu", kOne}};
  queue.room.free = {{"f/cpu", 8 * kOne}, {"f/gpu", 0}, {"spot/cpu", 4 * kOne}};
  queue.room.used = {{"f/gpu", 2 * kOne}};
  const auto starve = [&](int cpu) {
    const Need need{{{{{"f/cpu", cpu * kOne}, {"f/gpu", 2 * kOne}}}}};
    queue.add_run({.name = "gang", .waits = {{.wide = true, .age = 10s, .need = need}}});
  };
  SECTION("steps start beside a backlog for another resource") {
    starve(6);
    queue.add_run({.name = "step", .waits = {{.count = 3}}});
    CHECK(queue.advance_at(kNow) == "start step1, start step2, stand by gang1");
  }
  SECTION("a step is steered to another flavor, if it can be") {
    starve(8);
    queue.add_run({.name = "step", .waits = {{.need = Need{{{cpus(1), spot}}}}}});
    CHECK(queue.advance_at(kNow, false) == "stand by gang1");
    queue.room.avoidable = {"f"};
    CHECK(queue.advance_at(kNow, false) == "start step1, stand by gang1");
    CHECK(queue.line.find("team/step")->sent.at(0).avoid == std::vector<std::string>{"f"});
  }
}

TEST_CASE("the queue is drained only once for a gang that Kueue refuses though it seems to fit") {
  TestQueue queue({Order::kStep, 10s});
  queue.add_run({.name = "gang", .enqueued = {{.cpu = 3, .wide = true, .age = 10s}}});
  queue.advance_at(kNow, false);
  queue.advance_at(kNow + 3s, false);
  queue.add_run({.name = "busy", .holds = {{}}});
  queue.add_run({.name = "step", .waits = {{}}});
  CHECK(queue.advance_at(kNow + 4s) == "start step1, stand by gang1");
}

TEST_CASE("a ticket that may start is found behind any number that may not") {
  TestQueue queue({Order::kStep, 10s});
  queue.add_run({.name = "busy", .holds = {{.cpu = 6}}});
  queue.add_run({.name = "gang", .waits = {{.cpu = 8, .wide = true, .age = 10s}}});
  for (int index = 0; index < 500; ++index) queue.add_run({.name = std::to_string(index), .waits = {{.age = 5s}}});
  queue.add_run({.name = "awaited", .waits = {{.frees_quota = true}}});
  CHECK(queue.advance_at(kNow) == "start awaited1, stand by gang1");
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
