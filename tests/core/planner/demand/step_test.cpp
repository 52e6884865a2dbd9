#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

TEST_CASE("a step") {
  check_cases({
      {"is enqueued", {}, [](Scenario& s) { s.pod(); }, {"enqueue work-0"}},
      {"waits for quota",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued()); },
       {"step work (1 gated): waiting for 1 cpu in queue default"}},
      {"shares its wait with the other steps of its loop",
       {.width = 2},
       [](Scenario& s) {
         s.pod(0).enqueued();
         s.pod(1).enqueued();
       },
       {"step work (2 gated): waiting for 1 cpu in queue default"}},
      {"is blocked by a queue that does not exist",
       {.run = {{Key::kQueue, "absent"}}},
       [](Scenario& s) { s.pod().enqueued()->queue_labels.queue = "absent"; },
       {"step work (1 gated): queue absent does not exist in namespace team"}},
      {"is blocked by a queue that is too small",
       {},
       [](Scenario& s) { s.pod().enqueued().traits().shape.requests["cpu"] = 9 * kOne; },
       {"step work (1 gated): needs 9 cpu; queue default has 8 at most"}},
      {"is blocked by a priority class that does not exist",
       {.run = {{Key::kPriorityClass, "absent"}}},
       [](Scenario& s) { s.pod().enqueued()->queue_labels.priority_class = "absent"; },
       {"step work (1 gated): WorkloadPriorityClass absent does not exist"}},
      {"waits for an admission check",
       {},
       [](Scenario& s) {
         auto workload = s.workload_of(s.pod().enqueued());
         workload->reserved = true;
         workload->pending_checks = {"nodes"};
       },
       {"step work (1 gated): has quota in queue default, and waits for admission check nodes"}},
      {"keeps our gate while it has Kueue's",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued()).admitted(); },
       {}},
      {"is ungated once Kueue has admitted it",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued().admitted()).admitted(); },
       {"ungate work-0"}},
      {"is not ungated on an evicted Workload",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued().admitted()).admitted().evicted(); },
       {"event Preempted", "step work (1 gated): waiting for 1 cpu in queue default"}},
      {"is recreated if Kueue will not requeue it",
       {},
       [](Scenario& s) { s.workload_of(s.pod().enqueued()).evicted()->dropped = true; },
       {"event Preempted", "recreate work-0"}},
      {"is protected once admitted",
       {.work = {{Key::kOnEviction, "protect"}}},
       [](Scenario& s) { s.workload_of(s.pod().enqueued().running()).admitted(); },
       {"protect pod-work-0"}},
      {"skips the queue", {.work = {{Key::kSkip, "true"}}}, [](Scenario& s) { s.pod(); }, {"exempt work-0"}},
      {"does not skip it where no webhook clears marks",
       {.work = {{Key::kSkip, "true"}}},
       [](Scenario& s) {
         s.pod();
         s.ns.mode = Mode::kOff;
       },
       {"enqueue work-0"}},
      {"waits for its engine to record it",
       {},
       [](Scenario& s) { s.pod()->origin.path = "/.unknown"; },
       {"step work-0 (1 gated): its engine has not recorded it yet"}},
      {"does not start in a run that is stopping",
       {},
       [](Scenario& s) {
         s.pod();
         s.run.stopping = true;
       },
       {"step work (1 gated): the run is ending, and starts only its exit handlers"}},
      {"does start there as an exit handler",
       {},
       [](Scenario& s) {
         s.pod()->origin.exit = true;
         s.run.stopping = true;
       },
       {"enqueue work-0"}},
      {"has its engine woken after its deadline",
       {},
       [](Scenario& s) {
         s.pod().enqueued();
         s.node().deadline = Scenario::kCreated;
       },
       {"wake the engine", "event TimedOutInQueue", "step work (1 gated): waiting for 1 cpu in queue default"}},
  });
}

}  // namespace
}  // namespace gangway::testing
