#include "core/coordinator/keys/lease.h"
#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using circles::WayOut;

const RunSpec kReserved{.run = {{Key::kAdmit, "reserve"}}, .loops = 2};
const RunSpec kSlotted{.run = {{Key::kAdmit, "run"}}, .loops = 2};
const RunSpec kKeyedSteps{.work = {{Key::kConcurrencyKey, "main"}}, .loops = 2};
const keys::Place kFirstStepsKey{keys::key_id("team", false, "main"), "/.work0"};
const std::string kLockWait = "step work (0 gated): waits for its engine's lock m";

void await_lock(Scenario& s) {
  s.node(0, 1).progress = Progress::kPending;
  s.node(0, 1).awaited_lock = Lock{"m"};
}

circles::Stall stall_of(Scenario& s) { return plan(s.snapshot(), s.now).report.stall; }

// One line for each thing that is held.
std::vector<std::string> held_by(Scenario& s) {
  const circles::Stall stall = stall_of(s);
  std::vector<std::string> lines;
  for (const circles::Held& held : stall.held) {
    std::string& line = lines.emplace_back(held.title + (held.can_give_back ? ", unused," : "") + " until");
    for (const std::size_t wait : held.until) line += " " + stall.awaited.at(wait).title + ";";
  }
  return lines;
}

TEST_CASE("what a run holds while it waits") {
  const RunSpec first_is_daemon{.loops = 2};
  const auto make_daemon = [](Scenario& s) {
    Template spec = *s.node().spec;
    spec.daemon = true;
    s.node().spec = std::make_shared<const Template>(spec);
    s.workload_of(s.pod().enqueued().running()).admitted();
  };
  const std::vector<Case> cases{
      {"nothing, if it only waits", {}, [](Scenario& s) { s.pod(); }, {}},
      {"a reservation",
       kReserved,
       [](Scenario& s) { s.reservation(2).admitted(), await_lock(s); },
       {"the reservation for the run, unused, until the lock m;"}},
      {"but not while a step runs under it",
       kReserved,
       [](Scenario& s) { s.pod().paid_by(*s.reservation(2).admitted()), await_lock(s); },
       {}},
      {"a slot",
       kSlotted,
       [](Scenario& s) { s.slot().admitted(), s.pod(); },
       {"the slot for the run, unused, until 1 cpu in queue default;"}},
      {"a slot under which a step has run",
       kSlotted,
       [](Scenario& s) { s.slot().admitted(), s.pod().ended(Progress::kSucceeded), await_lock(s); },
       {"the slot for the run until the lock m;"}},
      {"a lock, for its own step alone",
       {.loops = 2},
       [](Scenario& s) { s.pod(), s.node().held_locks = {"n"}, await_lock(s); },
       {"the lock n until 1 cpu in queue default;"}},
      {"a key",
       kKeyedSteps,
       [](Scenario& s) { s.pod(), s.keys[kFirstStepsKey] = {.holds = true}; },
       {R"(the concurrency key "main", unused, until 1 cpu in queue default;)"}},
      {"a daemon's quota, for all of the daemon's graph",
       first_is_daemon,
       [&](Scenario& s) { make_daemon(s), await_lock(s); },
       {"1 cpu for step work until the lock m;"}},
      {"the same in a paused run",
       first_is_daemon,
       [&](Scenario& s) { make_daemon(s), s.run.ledger.pause = Pause{"by hand"}; },
       {"1 cpu for step work until somebody;"}},
      {"a parallelism that only its own sweep fills is no news",
       {.width = 3},
       [](Scenario& s) { s.run.parallelism = 2, s.pod(0), s.pod(1); },
       {}},
  };
  for (const Case& each : cases) {
    INFO(each.name);
    Scenario s(each.spec);
    s.turns.emplace();
    each.set_up(s);
    CHECK(held_by(s) == each.expected);
  }
}

TEST_CASE("the ways out of a circle") {
  const std::string gave_way =
      "the run (0 gated): has given way to break a circle of waits, and asks again in a moment; see the Event GaveWay";
  const auto give_back = [](Scenario& s, std::size_t index) {
    s.findings.ways_out = {{WayOut::Kind::kGiveBack, stall_of(s).held.at(index).id, "the circle"}};
  };
  const auto fail = [](Scenario& s, WayOut::Kind kind) {
    s.findings.ways_out = {{kind, stall_of(s).awaited.at(0).id, "the circle"}};
  };
  const auto half_made = [](Scenario& s) {
    s.run.parallelism = 2;
    s.pod(0, 0);
    s.pod(0, 1);
  };
  const std::string members = "gang work (2 gated): waiting for the rest of its members";
  const std::string quota = "step work (1 gated): waiting for 1 cpu in queue default";
  check_cases({
      {"a lock is named", {.loops = 2}, await_lock, {kLockWait}},
      {"and so is a holder that waits",
       {.loops = 2},
       [](Scenario& s) { await_lock(s), s.findings.holders["lock m"] = "b"; },
       {kLockWait + ", which run b holds while it waits too"}},
      {"a reservation is given back",
       kReserved,
       [&](Scenario& s) { s.reservation(2).admitted(), await_lock(s), give_back(s, 0); },
       {"event GaveWay", "delete <reservation>", gave_way, kLockWait}},
      {"the younger of two half-made gangs is made again later",
       {.work = {{Key::kGang, "true"}}, .width = 2, .loops = 2},
       [&](Scenario& s) { half_made(s), give_back(s, 1); },
       {"right of way for /.work0", "event GaveWay", "recreate work1-0", gave_way, members}},
      {"the pods that wait are failed",
       kSlotted,
       [&](Scenario& s) { s.turns.emplace(), s.slot().admitted(), s.pod(), fail(s, WayOut::Kind::kFailPods); },
       {"event CannotStart",
        "fail work-0: " + refusal_message("step work: it is the youngest in a circle of waits: the circle"), quota}},
      {"a run that has none is ended",
       kReserved,
       [&](Scenario& s) { s.reservation(2).admitted(), await_lock(s), fail(s, WayOut::Kind::kStopRun); },
       {"end the run", "event CannotStart", kLockWait}},
      {"but not once that wait has ended",
       kReserved,
       [&](Scenario& s) {
         s.reservation(2).admitted(), s.findings.ways_out = {{WayOut::Kind::kStopRun, "lock m"}};
       },
       {}},
  });
}

TEST_CASE("a key that is given back is not asked for meanwhile") {
  Scenario s(kKeyedSteps);
  s.pod();
  s.keys[kFirstStepsKey] = {.holds = true};
  s.findings.ways_out = {{WayOut::Kind::kGiveBack, stall_of(s).held.at(0).id}};
  CHECK(!plan(s.snapshot(), s.now).report.keys.contenders.at(0).keeps_key());
}

}  // namespace
}  // namespace gangway::testing
