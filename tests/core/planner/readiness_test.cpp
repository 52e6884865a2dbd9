#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

// A gang of two whose members have both started, and which Kueue has found not Ready since then.
std::vector<PodBuilder> started_gang(Scenario& s, Time not_ready_since = Scenario::kCreated) {
  auto members = s.enqueued_gang(2);
  for (PodBuilder& member : members) member.running();
  s.group_workload(2).admitted()->not_ready_since = not_ready_since;
  s.now = Scenario::kCreated + 10s;
  return members;
}

TEST_CASE("the clock of Kueue's waitForPodsReady") {
  const RunSpec gang{.work = {{Key::kGang, "true"}}, .width = 2};
  constexpr Time kStopped = Scenario::kCreated + 24h * 365;
  check_cases({
      {"is stopped for a gang that has started",
       gang,
       [](Scenario& s) { started_gang(s); },
       {"stop Kueue's clock of <gang>"}},
      {"is stopped once a member has finished",
       gang,
       [](Scenario& s) { started_gang(s)[0].ended(Progress::kSucceeded); },
       {"stop Kueue's clock of <gang>"}},
      {"is stopped for a single step",
       {},
       [](Scenario& s) {
         s.workload_of(s.pod().enqueued().running()).admitted()->not_ready_since = Scenario::kCreated;
         s.now += 10s;
       },
       {"stop Kueue's clock of pod-work-0"}},
      {"costs no write for work that is only briefly not Ready",
       gang,
       [](Scenario& s) { started_gang(s, Scenario::kCreated + 1s); },
       {}},
      {"runs while a member has yet to start", gang, [](Scenario& s) { started_gang(s)[0]->started = false; }, {}},
      {"is stopped only once", gang, [&](Scenario& s) { started_gang(s, kStopped); }, {}},
      {"runs again for a member that joins later",
       gang,
       [&](Scenario& s) { started_gang(s, kStopped)[0]->started = false; },
       {"start Kueue's clock of <gang>"}},
  });
}

}  // namespace
}  // namespace gangway::testing
