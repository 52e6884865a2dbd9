#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

TEST_CASE("a pause") {
  const std::string paused = "the run (0 gated): paused: why; continue it with `gangway resume`";
  const RunSpec timed{.run = {{Key::kMaxRunTime, "1m"}}};
  check_cases({
      {"holds the run, and lets running steps finish",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why"};
         s.pod().enqueued().running();
       },
       {"hold the run", paused}},
      {"stops them if it is for now",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why", Time(), true};
         s.pod().enqueued().running();
       },
       {"hold the run", "stop work-0: Stopped by a pause: why (gangway: queue again)", paused}},
      {"takes a step out of the queue",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why"};
         s.pod().enqueued();
       },
       {"hold the run", "recreate work-0", paused}},
      {"does not keep a run from stopping",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why"};
         s.run.hold = Hold::kOurs;
         s.run.stopping = true;
       },
       {"end the hold"}},
      {"follows a deactivation",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued()).evicted(Cause::kDeactivated); },
       {"pause: step work was deactivated in Kueue (by Kueue)", "hold the run", "event Deactivated", "recreate work-0",
        "the run (0 gated): paused: step work was deactivated in Kueue (by Kueue); continue it with `gangway resume`"}},
      {"does not follow the same deactivation again after a resume",
       {},
       [](Scenario& s) {
         s.workload_of(s.pod().enqueued()).evicted(Cause::kDeactivated);
         s.run.ledger.noted = {"work-0 off"};
       },
       {"recreate work-0"}},
      {"has no clock before a step runs", timed, [](Scenario& /*s*/) {}, {}},
      {"has one from then on", timed, [](Scenario& s) { s.pod().enqueued().running(); }, {"start a clock"}},
      {"follows max-run-time",
       timed,
       [](Scenario& s) { s.run.ledger.clocks["run"] = s.now - std::chrono::minutes(1); },
       {"pause now: it reached its max-run-time of 1m", "stop the clocks", "hold the run",
        "the run (0 gated): paused: it reached its max-run-time of 1m; continue it with `gangway resume`"}},
      {"does not follow it where that would lose a step, and the run fails instead",
       {.run = timed.run, .work = {{Key::kOnEviction, "fail"}}},
       [](Scenario& s) {
         s.pod().enqueued().running();
         s.run.ledger.clocks["run"] = s.now - std::chrono::minutes(1);
       },
       {"stop the clocks", "end the run", "event TimedOut"}},
      {"does not follow nodes that were taken back",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued()).evicted(Cause::kCapacityLost); },
       {"event CapacityLost", "recreate work-0"}},
      {"ends with its run",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why"};
         s.run.ended = true;
       },
       {"end the pause"}},
      {"holds nothing in a namespace that has not opted in",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why"};
         s.ns.mode = Mode::kOff;
       },
       {}},
      {"nor in one that only observes",
       {},
       [](Scenario& s) {
         s.run.ledger.pause = Pause{"why"};
         s.ns.mode = Mode::kObserve;
       },
       {}},
  });
}

}  // namespace
}  // namespace gangway::testing
