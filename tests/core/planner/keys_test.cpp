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
       {"note that a newer run has had the key", "cancelled by other", "end the run at once", "event Replaced", waits}},
      {"with its exit handlers, if a step of it has run",
       {.run = {{Key::kConcurrencyKey, "main"}, {Key::kOnConflict, "replace"}}, .loops = 2},
       [](Scenario& s) {
         s.node().progress = Progress::kSucceeded;
         s.run.hold = Hold::kOurs;
         s.keys[kOfRun] = {.loss = keys::Loss{keys::Loss::Kind::kReplaced, "other"}};
       },
       {"note that a newer run has had the key", "cancelled by other", "end the run", "event Replaced", waits}},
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

TEST_CASE("a run that could be retried remembers that a newer one has had its key") {
  const RunSpec spec{.run = {{Key::kConcurrencyKey, "main"}, {Key::kOnConflict, "cancel"}}};
  check_cases({
      {"it notes that",
       spec,
       [](Scenario& s) {
         s.run.ended = s.run.can_be_retried = true;
         s.keys[kOfRun] = {.loss = keys::Loss{keys::Loss::Kind::kSuperseded, "other"}};
       },
       {"note that a newer run has had the key"}},
      {"and is ended when it is retried, with no Lease left",
       spec,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.run.ledger.keys.superseded[kOfRun.key] = "other";
       },
       {"cancelled by other", "end the run at once", "event Superseded",
        R"(the run (0 gated): waits for the concurrency key "main")"}},
  });
}

TEST_CASE("under skip, only a run that has never had the key is skipped") {
  Scenario s({.work = {{Key::kConcurrencyKey, "main"}, {Key::kOnConflict, "skip"}}});
  s.pod();
  const auto on_conflict = [&] { return plan(s.snapshot(), s.now).report.keys.contenders.at(0).terms.on_conflict; };
  CHECK(on_conflict() == OnConflict::kSkip);
  s.run.ledger.keys.held = {kOfStep.key};
  CHECK(on_conflict() == OnConflict::kQueue);
}

TEST_CASE("a family holds a key together") {
  const bool of_run = GENERATE(true, false);
  Scenario s(of_run ? RunSpec{.run = kKeyed} : RunSpec{.work = kKeyed});
  s.keys[of_run ? kOfRun : kOfStep] = kHolding;
  s.pod().ended(Progress::kSucceeded);
  s.family.children = {{.run = "team/child", .step = kOfStep.path, .is_under_way = true}};
  const auto keeps = [&] {
    return std::ranges::any_of(plan(s.snapshot(), s.now).report.keys.contenders, &keys::Contender::keeps_key);
  };
  SECTION("after the run has ended") {
    s.run.ended = true;
    CHECK(keeps());
    s.family.children.front().is_under_way = false;
    CHECK(!keeps());
  }
  SECTION("and under a pause only while the child's pods run") {
    s.run.ledger.pause = Pause{"by hand"};
    CHECK(!keeps());
    s.family.children.front().is_at_work = true;
    CHECK(keeps());
  }
}

TEST_CASE("a child and a job follow the run that has started them") {
  check_cases({
      {"a child is cancelled with it",
       {},
       [](Scenario& s) {
         Run maker;
         maker.ledger.keys.cancelled = {"other"};
         s.family.add_maker(maker, {});
         s.node().progress = Progress::kSucceeded;
       },
       {"cancelled by other", "end the run", "event Cancelled"}},
      {"but not an exit handler's",
       {},
       [](Scenario& s) {
         Run maker;
         maker.ledger.keys.cancelled = {"other"};
         s.family.add_maker(maker, {.exit = true});
       },
       {}},
      {"a child waits until its maker has the key back",
       {},
       [](Scenario& s) {
         s.pod(), s.makers_key = {kOfRun.key, {"main"}, kSecond};
       },
       {"step work (1 gated): " + kBehind}},
      {"a job is stopped",
       {},
       [](Scenario& s) {
         s.job().admitted();
         s.run.stopping = true;
         s.run.ledger.keys.cancelled = {"other", s.now};
       },
       {"pause job-train"}},
  });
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
