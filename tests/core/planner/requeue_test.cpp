#include "tests/catch.h"
#include "tests/core/planner/scenario.h"
#include "tests/core/planner/test_engine.h"

namespace gangway::testing {
namespace {

void hidden_and_seen(Scenario& s) {
  s.pod().hidden(Cause::kDeleted);
  s.node().progress = Progress::kPending;
  s.now += std::chrono::seconds(1);
}

void stopped_without_a_node(Scenario& s, int requeues) {
  auto pod = s.pod().ungated().terminating().stopped(Cause::kNotStarted);
  pod->finalizer = true;
  pod->requeues.all = requeues;
}

TEST_CASE("a disrupted step") {
  const RunSpec retry{.work = {{Key::kOnEviction, "retry"}, {Key::kMaxRequeues, "2"}}};
  const std::vector<std::string> requeued{"count requeue 1", "count loss 1", "event Requeued for Deleted",
                                          "force out work-0"};
  check_cases({
      {"keeps its pod while its engine has it as Running",
       retry,
       [](Scenario& s) {
         s.pod().hidden(Cause::kDeleted);
         s.now += std::chrono::hours(1);
       },
       {}},
      {"keeps it for a moment longer, in case its engine is behind",
       retry,
       [](Scenario& s) {
         s.pod().hidden(Cause::kDeleted);
         s.node().progress = Progress::kPending;
       },
       {}},
      {"is then counted, and loses its pod", retry, hidden_and_seen, requeued},
      {"does not wait for an engine that makes any lost pod again", retry,
       [](Scenario& s) { s.pod().hidden(Cause::kDeleted)->origin.engine = &kEngineWithOwnSteps; }, requeued},
      {"waits where the status is offloaded",
       retry,
       [](Scenario& s) {
         hidden_and_seen(s);
         s.run.status_offloaded = true;
       },
       {}},
      {"but not for ever", retry,
       [](Scenario& s) {
         s.pod().hidden(Cause::kDeleted);
         s.run.status_offloaded = true;
         s.now += std::chrono::seconds(19);
       },
       requeued},
      {"is not counted twice",
       retry,
       [](Scenario& s) {
         hidden_and_seen(s);
         s.run.ledger.requeues[requeue_key("work-0")] = 1;
       },
       {"force out work-0"}},
      {"is not counted if its engine has given it up",
       retry,
       [](Scenario& s) {
         s.pod().hidden(Cause::kDeleted);
         s.run.closed = {"work-0"};
       },
       {"force out work-0"}},
      {"tells its next pod the count",
       retry,
       [](Scenario& s) {
         s.workload_of(s.pod().enqueued().admitted()).admitted();
         s.run.ledger.requeues[requeue_key("work-0")] = 2;
       },
       {"ungate work-0, requeue 2"}},
      {"counts a false start",
       retry,
       [](Scenario& s) { stopped_without_a_node(s, 1); },
       {"count requeue 2", "count loss 1", "event Requeued for NotStarted", "free work-0 of our finalizer"}},
      {"fails at the false start that is one too many",
       retry,
       [](Scenario& s) { stopped_without_a_node(s, 2); },
       {"fail work-0: Did not start in time: why; not queued again, since gangway.dev/max-requeues is 2"}},
  });
}

}  // namespace
}  // namespace gangway::testing
