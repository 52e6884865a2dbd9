#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

// The run began at kCreated, and both it and its step have a default timeout of an hour.
PodBuilder timed_step(Scenario& s, Duration elapsed) {
  s.run.default_timeout = 1h;
  s.run.begun = Scenario::kCreated;
  s.run.step_times[s.node().path] = {.wanted = Scenario::kCreated, .default_timeout = 1h};
  s.now = Scenario::kCreated + elapsed;
  return s.pod().enqueued();
}

void start_after(Scenario& s, Duration wait, Duration elapsed) {
  timed_step(s, elapsed).running()->ungated_at = Scenario::kCreated + wait;
}

TEST_CASE("an engine's default timeout") {
  const std::string stopped = "stop and keep work-0: Ran out of time: its engine's default timeout of 1h has run out";
  check_cases({
      {"does not run in the queue",
       {},
       [](Scenario& s) { s.workload_of(timed_step(s, 100h)); },
       {"step work (1 gated): waiting for 1 cpu in queue default"}},
      {"has its whole length after a wait", {}, [](Scenario& s) { start_after(s, 5h, 6h); }, {}},
      {"ends a step that hangs", {}, [](Scenario& s) { start_after(s, 5h, 6h + 1s); }, {"event TimeLimit", stopped}},
      {"ends the run too",
       {},
       [](Scenario& s) { start_after(s, 5h, 6h + 10s); },
       {"end the run", "event TimedOut", "event TimeLimit", stopped}},
      {"does not run while a run that it has started is under way",
       {},
       [](Scenario& s) {
         start_after(s, 0h, 100h);
         s.family.children_ended = Time::max();
       },
       {}},
      {"begins again when that run has ended",
       {},
       [](Scenario& s) {
         start_after(s, 0h, 6h + 1s);
         s.family.children_ended = Scenario::kCreated + 5h;
       },
       {"event TimeLimit", stopped}},
      {"begins again when a job that it has created is admitted",
       {},
       [](Scenario& s) {
         start_after(s, 0h, 6h);
         s.job().admitted()->admitted_at = Scenario::kCreated + 5h;
       },
       {}},
      {"does not run once a pod is being deleted",
       {},
       [](Scenario& s) {
         auto pod = timed_step(s, 100h).running().terminating();
         pod->ungated_at = pod->deleted_at = Scenario::kCreated;
         pod->kill_at = s.now;
       },
       {}},
      {"leaves a step that has a timeout of its own to its engine",
       {},
       [](Scenario& s) {
         start_after(s, 5h, 6h + 1s);
         s.run.step_times.begin()->second.default_timeout.reset();
       },
       {}},
  });
}

}  // namespace
}  // namespace gangway::testing
