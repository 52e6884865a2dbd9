#include "tests/core/planner/scenario.h"

#include "tests/catch.h"
#include "tests/core/planner/test_engine.h"

namespace gangway::testing {
namespace {

PodBuilder step_of_stopped_run(Scenario& s) {
  s.run.stopping = true;
  return s.pod().enqueued().running();
}

TEST_CASE("a step of a run that is told to stop") {
  const std::string marked = "mark work-0: Stopped with its run: it was told to stop before this step's work had ended";
  check_cases({
      {"is marked", {}, [](Scenario& s) { step_of_stopped_run(s); }, {marked}},
      {"once it has a node", {}, [](Scenario& s) { step_of_stopped_run(s)->on_node = false; }, {}},
      {"only once", {}, [](Scenario& s) { step_of_stopped_run(s).stopped(Cause::kRunStopped); }, {}},
      {"keeps a success that came first",
       {},
       [](Scenario& s) { step_of_stopped_run(s)->origin.work.state = Work::State::kSucceeded; },
       {}},
      {"goes on if it is an exit handler", {}, [](Scenario& s) { step_of_stopped_run(s)->origin.exit = true; }, {}},
      {"unless the run is terminated",
       {},
       [](Scenario& s) { step_of_stopped_run(s)->origin.exit = s.run.terminated = true; },
       {marked}},
      {"is left to an engine that records the stop itself",
       {},
       [](Scenario& s) { step_of_stopped_run(s)->origin.engine = &kEngineWithOwnSteps; },
       {}},
  });
}

}  // namespace
}  // namespace gangway::testing
