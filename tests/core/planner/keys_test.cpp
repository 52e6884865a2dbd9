#include "core/coordinator/keys/lease.h"
#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using State = keys::Contender::State;

const keys::Place kOfRun{keys::key_id("team", true, "main"), ""};
const keys::Place kOfStep{keys::key_id("team", false, "main"), "/.work0"};
const SettingList kKeyed{{Key::kConcurrencyKey, "main"}};
const keys::KeyStatus kHolding{.holds = true};
const keys::KeyStatus kSecond{.position = 2, .ahead = "other", .holders = 1};
const std::string kBehind = R"(waits for the concurrency key "main", held by run other; place 2 in line)";

TEST_CASE("nothing of a run asks for quota before it has its keys") {
  const RunSpec with_slot{.run = {{Key::kConcurrencyKey, "main"}, {Key::kAdmit, "run"}}};
  const std::string slot_waits = "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue default";
  check_cases({
      {"a run waits, held, and asks for no slot",
       with_slot,
       [](Scenario& s) { s.keys[kOfRun] = kSecond; },
       {"hold the run", "the run (0 gated): " + kBehind}},
      {"its slot comes next",
       with_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.keys[kOfRun] = kHolding;
       },
       {"create <slot> for 1 gangway.dev/runs", slot_waits}},
      {"with no slot its hold ends",
       {.run = kKeyed},
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.keys[kOfRun] = kHolding;
       },
       {"end the hold"}},
      {"a step waits",
       {.work = kKeyed},
       [](Scenario& s) {
         s.pod();
         s.keys[kOfStep] = kSecond;
       },
       {"step work (1 gated): " + kBehind}},
      {"a step that was enqueued without the key leaves the queue",
       {.work = kKeyed},
       [](Scenario& s) { s.pod().enqueued(); },
       {"recreate work-0"}},
      {"a step that has it is enqueued",
       {.work = kKeyed},
       [](Scenario& s) {
         s.pod();
         s.keys[kOfStep] = kHolding;
       },
       {"enqueue work-0"}},
      {"an exit handler needs none",
       {.run = kKeyed},
       [](Scenario& s) {
         s.run.stopping = true;
         s.pod()->origin.exit = true;
       },
       {"enqueue work-0"}},
  });
}

TEST_CASE("a run is ended only if it still says so itself") {
  const auto loses = [](Scenario& s) {
    s.run.hold = Hold::kOurs;
    s.keys[kOfRun] = {.loss = keys::Loss{keys::Loss::Kind::kReplaced, "other"}};
  };
  const std::string waits = R"(the run (0 gated): waits for the concurrency key "main")";
  check_cases({
      {"replace",
       {.run = {{Key::kConcurrencyKey, "main"}, {Key::kOnConflict, "replace"}}},
       loses,
       {"end the run", "event Replaced", waits}},
      {"queue", {.run = kKeyed}, loses, {waits}},
  });
}

TEST_CASE("a key is kept until its holder has ended and its pods have stopped") {
  struct Holder {
    std::string name;
    std::function<void(Scenario&)> set_up;
    bool keeps = false;
  };
  const auto pause = [](Scenario& s) { s.run.ledger.pause = Pause{"by hand"}; };
  const std::vector<Holder> cases{
      {"between two attempts", [](Scenario& s) { s.pod().failed_for_now(); }, true},
      {"while it is requeued", [](Scenario& s) { s.pod().hidden(Cause::kPreempted); }, true},
      {"when it has ended", [](Scenario& s) { s.run.ended = s.pod().ended(Progress::kSucceeded)->ended(); }},
      {"while its ended run's pod stops",
       [](Scenario& s) { s.run.ended = s.pod().running().terminating()->terminating; }, true},
      {"while its deleted run's pod runs", [](Scenario& s) { s.run_is_gone = s.pod().running()->running(); }, true},
      {"when its run is deleted", [](Scenario& s) { s.run_is_gone = s.pod()->waiting(); }},
      {"when it is paused", [&](Scenario& s) { s.pod(), pause(s); }},
      {"while it is paused and a step runs on", [&](Scenario& s) { s.pod().running(), pause(s); }, true},
      {"while it is paused and Kueue could start a step", [&](Scenario& s) { s.pod().enqueued(), pause(s); }, true},
  };
  const bool of_run = GENERATE(true, false);
  for (const Holder& each : cases) {
    INFO(each.name << (of_run ? ", a run's" : ", a step's"));
    Scenario s(of_run ? RunSpec{.run = kKeyed} : RunSpec{.work = kKeyed});
    s.keys[of_run ? kOfRun : kOfStep] = kHolding;
    each.set_up(s);
    CHECK(std::ranges::any_of(plan(s.snapshot(), s.now).report.keys.contenders, &keys::Contender::keeps_key) ==
          each.keeps);
  }
}

TEST_CASE("a run keeps its place while its engine takes it up, but not while that makes it wait") {
  Scenario s({.run = kKeyed});
  const auto state = [&] { return plan(s.snapshot(), s.now).report.keys.contenders.at(0).state; };
  CHECK(state() == State::kReady);
  s.run.ready = false;
  CHECK(state() == State::kNotReady);
  SECTION("for a lock") { s.run[kRoot].awaited_lock = Lock{"mutex"}; }
  SECTION("for its parallelism") { s.run.postponed = true; }
  SECTION("for a minute") { s.now += std::chrono::minutes(1); }
  CHECK(state() == State::kAside);
}

TEST_CASE("each item of a loop contends by itself, and a gang as one") {
  for (const auto& [gang, contenders] : {std::pair("false", 3U), std::pair("true", 1U)}) {
    Scenario s({.work = {{Key::kConcurrencyKey, "main"}, {Key::kGang, gang}}, .width = 3});
    for (int index = 0; index < 3; ++index) s.pod(index);
    CHECK(plan(s.snapshot(), s.now).report.keys.contenders.size() == contenders);
  }
}

}  // namespace
}  // namespace gangway::testing
