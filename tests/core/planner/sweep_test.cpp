#include "tests/catch.h"
#include "tests/core/planner/scenario.h"
#include "tests/core/planner/test_engine.h"

namespace gangway::testing {
namespace {

TEST_CASE("the sweep") {
  const RunSpec gang{.work = {{Key::kGang, "true"}}, .width = 1};
  check_cases({
      {"deletes a gated pod whose run has ended",
       {},
       [](Scenario& s) {
         s.pod();
         s.run.ended = true;
       },
       {"recreate work-0"}},
      {"fails it if its engine would make it again",
       {},
       [](Scenario& s) {
         s.pod()->origin.engine = &kEngineWithOwnSteps;
         s.run.ended = true;
       },
       {"fail work-0: Cannot start: its run has ended"}},
      {"finishes a group that has failed",
       gang,
       [](Scenario& s) {
         s.enqueued_gang(1)[0].ended(Progress::kFailed);
         s.group_workload(1).admitted();
       },
       {"finish <gang>"}},
      {"leaves a group while a member is stopping",
       gang,
       [](Scenario& s) {
         s.enqueued_gang(1)[0].running().terminating();
         s.group_workload(1).admitted();
       },
       {}},
      {"gives the pods of a new Workload time to reach the cache", gang, [](Scenario& s) { s.group_workload(1); }, {}},
      {"finishes it if they never do",
       gang,
       [](Scenario& s) {
         s.group_workload(1);
         s.now += std::chrono::seconds(30);
       },
       {"finish <gang>"}},
      {"frees a deleted pod that never ran",
       {},
       [](Scenario& s) { s.pod().enqueued().terminating(); },
       {"free work-0 of Kueue's finalizer"}},
      {"frees the pods of a group that has no Workload",
       gang,
       [](Scenario& s) { s.enqueued_gang(1)[0].ended(Progress::kFailed); },
       {"free work-0 of Kueue's finalizer"}},
      {"keeps a stopped pod until its engine has read why",
       {},
       [](Scenario& s) {
         auto pod = s.pod().running().terminating();
         pod->finalizer = true;
         pod->phase = Pod::Phase::kFailed;
       },
       {}},
      {"frees it then",
       {},
       [](Scenario& s) { s.pod().ended(Progress::kFailed).terminating()->finalizer = true; },
       {"free work-0 of our finalizer"}},
      {"lets a drained member go while its peers run",
       {.work = gang.work, .width = 2},
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].ended(Progress::kSucceeded).terminating(Cause::kDrained)->origin.work.state =
             Work::State::kSucceeded;
         s.group_workload(2).admitted();
       },
       {"free work-1 of Kueue's finalizer"}},
      {"finishes a group whose member succeeded beside a killed sidecar, which Kueue counts as failed",
       gang,
       [](Scenario& s) {
         s.enqueued_gang(1)[0].ended(Progress::kSucceeded)->origin.only_sidecars_failed = true;
         s.group_workload(1).admitted();
       },
       {"finish <gang>"}},
      {"frees a member that its engine replaces under the same name",
       {.work = gang.work, .width = 2},
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].running().terminating()->phase = Pod::Phase::kFailed;
         s.run.replaced = {members[1]->uid};
         s.group_workload(2).admitted();
       },
       {"free work-1 of Kueue's finalizer"}},
      {"keeps a deleted pod that has only just ended, where the status is offloaded",
       gang,
       [](Scenario& s) {
         auto member = s.enqueued_gang(1)[0].running().terminating();
         member->phase = Pod::Phase::kFailed;
         member->ended_at = s.now;
         s.run.status_offloaded = true;
         s.group_workload(1).admitted();
       },
       {}},
      {"takes one that ended long ago as read",
       gang,
       [](Scenario& s) {
         s.enqueued_gang(1)[0].running().terminating()->phase = Pod::Phase::kFailed;
         s.run.status_offloaded = true;
         s.group_workload(1).admitted();
       },
       {"finish <gang>", "free work-0 of Kueue's finalizer"}},
      {"frees a pod that never ran of its engine's finalizer too",
       {},
       [](Scenario& s) { s.pod().terminating()->origin.finalizer = "example.com/status"; },
       {"free work-0 of its engine's finalizer"}},
      {"ends a pod that cannot start once its step is over",
       {},
       [](Scenario& s) {
         s.pod().running()->started = false;
         s.run.closed = {"work-0"};
       },
       {"expire work-0"}},
      {"ends the sidecars of an attempt that has failed",
       {},
       [](Scenario& s) {
         s.pod().running()->origin.work.state = Work::State::kFailed;
         s.run.closed = {"work-0"};
       },
       {"expire work-0"}},
      {"leaves a step at work to its engine, though its run has ended",
       {},
       [](Scenario& s) {
         s.pod().running();
         s.run.ended = true;
       },
       {}},
      {"gives the kubelet of a lost node its time",
       {},
       [](Scenario& s) {
         s.pod().running().terminating(Cause::kNodeLost);
         s.now += std::chrono::seconds(58);
       },
       {"event NodeLost"}},
      {"then ends the pod in its place",
       {},
       [](Scenario& s) {
         s.pod().running().terminating(Cause::kNodeLost);
         s.now += std::chrono::seconds(59);
       },
       {"event NodeLost", "fail work-0: Lost its node: why"}},
      {"and deletes it once that has been read",
       {},
       [](Scenario& s) {
         s.pod().ended(Progress::kFailed).terminating(Cause::kNodeLost);
         s.now += std::chrono::seconds(59);
       },
       {"event NodeLost", "force out work-0"}},
      {"closes the report of a stopped step that will never finish it",
       {},
       [](Scenario& s) {
         auto pod = s.pod().running().terminating();
         pod->phase = Pod::Phase::kFailed;
         pod.stopped(Cause::kTimeLimit);
         pod->origin.report_cut_short = true;
       },
       {"close the report of work-0"}},
      {"closes a report that no pod will finish",
       {},
       [](Scenario& s) { s.run.awaited_reports = {"work-0"}; },
       {"close the report of work-0"}},
      {"leaves a report to the pod that still runs",
       {},
       [](Scenario& s) { s.run.awaited_reports = {s.pod().running()->origin.instance}; },
       {}},
      {"completes a stop that was cut short",
       {},
       [](Scenario& s) { s.pod().running().stopped(Cause::kTimeLimit); },
       {"stop and keep work-0: Ran out of time: why"}},
      {"deletes a PodGroup that no live pod names",
       gang,
       [](Scenario& s) {
         s.queues.schedulers[Placement::kVolcano] = "v1beta1";
         s.run.ledger.scheduler_groups[s.gang()] = "volcano";
       },
       {"delete PodGroup <gang>"}},
      {"clears up after a run that is gone",
       {},
       [](Scenario& s) {
         s.pod();
         s.slot().admitted();
         s.run_is_gone = true;
       },
       {"delete <slot>", "recreate work-0"}},
      {"lets go of a pod that outlives its run",
       {},
       [](Scenario& s) {
         s.pod().running()->finalizer = true;
         s.run_is_gone = true;
       },
       {"free work-0 of our finalizer"}},
      {"leaves other pods alone",
       {},
       [](Scenario& s) {
         s.pod()->managed = false;
         s.run.ended = true;
       },
       {}},
  });
}

}  // namespace
}  // namespace gangway::testing
