#include "core/planner/demand/gang_phase.h"
#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

const SettingList kContinue{{Key::kOnMemberFailure, "continue"}};

// A gang of two, with more settings on its template.
RunSpec pair(SettingList more = {}, int width = 2) {
  more.emplace_back(Key::kGang, "true");
  return {.work = std::move(more), .width = width};
}

template <class Phase>
void check_phase(const std::vector<Case>& cases) {
  check_cases(cases);
  for (const Case& each : cases) {
    CAPTURE(each.name);
    Scenario scenario(each.spec);
    each.set_up(scenario);
    const Snapshot snapshot = scenario.snapshot();
    const planner::View view(snapshot, scenario.run, scenario.now);
    const planner::GangState gang(view, view.claims.at(0));
    CHECK(std::holds_alternative<Phase>(phase_of(view, planner::Obstacles(view, scenario.run.ledger.pause), gang)));
  }
}

void run_both(Scenario& s) {
  for (auto member : s.enqueued_gang(2)) member.running();
}

TEST_CASE("a gang that is forming") {
  check_phase<planner::phase::Forming>({
      {"waits for a member",
       pair(),
       [](Scenario& s) { s.pod(0); },
       {"gang work (1 gated): waiting for the rest of its members"}},
      {"waits for a retry to be recorded",
       pair(),
       [](Scenario& s) {
         s.pod(0)->origin.first_attempt = false;
         s.node(0).instance = "earlier";
       },
       {"gang work (1 gated): its engine has not recorded its members yet"}},
      {"waits for a member that is still stopping",
       pair(kContinue),
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].running().terminating();
         s.group_workload(2).admitted();
         s.node(1).retried = true;
         s.pod(1);
       },
       {"gang work (1 gated): waiting for its other members to end or return"}},
      {"is failed if it is wider than the run's parallelism",
       pair(),
       [](Scenario& s) {
         s.pod(0);
         s.run.parallelism = 1;
       },
       {"event CannotStart",
        "fail work-0: Cannot start: gang work is wider than the run's parallelism of 1 allows; raise the limit or set "
        "gangway.dev/gang-min",
        "gang work (1 gated): waiting for the rest of its members"}},
  });
}

TEST_CASE("a gang that is ready") {
  check_phase<planner::phase::Ready>({
      {"is enqueued whole",
       pair(),
       [](Scenario& s) {
         s.pod(0);
         s.pod(1);
       },
       {"enqueue work-0 in <gang> of 2, rank 0 of 2", "enqueue work-1 in <gang> of 2, rank 1 of 2"}},
      {"leaves out a step that was skipped",
       pair({}, 3),
       [](Scenario& s) {
         s.pod(0);
         s.node(1).progress = Progress::kSkipped;
         s.pod(2);
       },
       {"enqueue work-0 in <gang> of 2, rank 0 of 2", "enqueue work-2 in <gang> of 2, rank 1 of 2"}},
      {"enqueues only its gang-min",
       pair({{Key::kGangMin, "1"}}),
       [](Scenario& s) {
         s.pod(0);
         s.pod(1);
       },
       {"enqueue work-0 in <gang> of 1, rank 0 of 2",
        "gang work (1 gated): the rest follow once its first 1 have started"}},
      {"takes a retry into the group that runs",
       pair(kContinue),
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].failed_for_now();
         s.group_workload(2).admitted();
         s.pod(1);
       },
       {"enqueue work-1-retry in <gang> of 2, rank 1 of 2"}},
      {"takes one after Kueue has reclaimed the quota of a member that succeeded",
       pair(kContinue, 3),
       [](Scenario& s) {
         auto members = s.enqueued_gang(3);
         members[0].ended(Progress::kSucceeded);
         members[1].failed_for_now();
         members[2].running();
         s.group_workload(2).admitted()->sets[0].reclaimed = 1;
         s.pod(1);
       },
       {"enqueue work-1-retry in <gang> of 3, rank 1 of 3"}},
      {"uses the name that the ledger gives its round",
       pair({}, 1),
       [](Scenario& s) {
         s.pod(0);
         s.run.ledger.gangs[s.gang()] = {.group = s.round(1), .round = 1};
       },
       {"enqueue work-0 in <round 1> of 1, rank 0 of 1"}},
  });
}

TEST_CASE("a gang that is queued") {
  check_phase<planner::phase::Queued>({
      {"waits for all its quota",
       pair(),
       [](Scenario& s) {
         s.enqueued_gang(2);
         s.group_workload(2);
       },
       {"gang work (2 gated): waiting for 2 cpu in queue default"}},
      {"stays in the queue if it is preempted before Kueue has ungated it",
       pair(),
       [](Scenario& s) {
         s.enqueued_gang(2);
         s.group_workload(2).evicted();
       },
       {"event Preempted", "gang work (2 gated): waiting for 2 cpu in queue default"}},
  });
}

TEST_CASE("a gang that is admitted") {
  check_phase<planner::phase::Admitted>({
      {"is ungated as Kueue ungates it",
       pair(),
       [](Scenario& s) {
         s.enqueued_gang(2)[1].admitted();
         s.group_workload(2).admitted();
       },
       {"ungate work-1"}},
      {"waits for the pods that it preempted",
       pair(),
       [](Scenario& s) {
         for (auto member : s.enqueued_gang(2)) member.admitted();
         s.awaiting_victims = {s.group_workload(2).admitted()->uid};
       },
       {"gang work (2 gated): has quota in queue default, and waits for the pods that it preempted to stop"}},
      {"has its PodGroup first",
       pair({{Key::kPlacement, "volcano"}}),
       [](Scenario& s) {
         s.queues.schedulers[Placement::kVolcano] = "v1beta1";
         for (auto member : s.enqueued_gang(2)) member.admitted().traits().scheduler_group = s.gang();
         s.group_workload(2).admitted();
       },
       {"PodGroup <gang> of 2", "ungate work-0", "ungate work-1"}},
  });
}

TEST_CASE("a gang that is running") {
  check_phase<planner::phase::Running>({
      {"needs nothing",
       pair(),
       [](Scenario& s) {
         run_both(s);
         s.group_workload(2).admitted();
       },
       {}},
      {"counts its start-timeout from its ungating",
       pair({{Key::kStartTimeout, "5s"}}, 1),
       [](Scenario& s) {
         s.now += std::chrono::minutes(1);
         s.enqueued_gang(1)[0].ungated()->ungated_at = s.now;
         s.group_workload(1).admitted();
       },
       {}},
      {"is not stopped for a member that was deleted after its work had succeeded",
       pair({{Key::kOnMemberFailure, "stop"}}),
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].running().terminating(Cause::kDrained)->origin.work.state = Work::State::kSucceeded;
         s.group_workload(2).admitted();
       },
       {}},
      {"keeps its round while a member is made again beside one that runs",
       pair(kContinue),
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].hidden(Cause::kDrained);
         s.group_workload(2).admitted();
       },
       {"event Drained"}},
      {"counts it anew when an init container has ended",
       pair({{Key::kStartTimeout, "5s"}}, 1),
       [](Scenario& s) {
         s.now += std::chrono::minutes(1);
         auto member = s.enqueued_gang(1)[0].running();
         member->started = false;
         member->initialized_at = s.now;
         s.group_workload(1).admitted();
       },
       {}},
      {"takes a member back singly once the pod of one that succeeded is gone",
       pair({}, 3),
       [](Scenario& s) {
         s.pod(0).enqueued(s.gang(), 3).running();
         s.group_workload(3).admitted();
         s.node(1).progress = Progress::kSucceeded;
         s.pod(2);
       },
       {"enqueue work-2, rank 2 of 3, following <gang>"}},
      {"ungates that member",
       pair({}, 3),
       [](Scenario& s) {
         s.pod(0).enqueued(s.gang(), 3).running();
         s.group_workload(3).admitted();
         s.node(1).progress = Progress::kSucceeded;
         auto member = s.pod(2).enqueued().admitted();
         member->round = s.gang();
         s.workload_of(member).admitted();
       },
       {"ungate work-2, rank 2 of 3"}},
      {"stops nobody for a member that comes after its core has ended",
       pair({{Key::kOnMemberFailure, "stop"}, {Key::kGangMin, "1"}}, 3),
       [](Scenario& s) {
         s.enqueued_gang(1)[0].ended(Progress::kSucceeded);
         s.group_workload(1).admitted();
         s.pod(1).enqueued().running()->round = s.gang();
         s.pod(2);
       },
       {"enqueue work-2, rank 2 of 3, following <gang>"}},
      {"lets the rest follow singly",
       pair({{Key::kGangMin, "1"}}),
       [](Scenario& s) {
         s.enqueued_gang(1)[0].running();
         s.group_workload(1).admitted();
         s.pod(1);
       },
       {"enqueue work-1, rank 1 of 2"}},
  });
}

TEST_CASE("a gang that is rebuilding") {
  check_phase<planner::phase::Rebuilding>({
      {"after a preemption",
       pair({{Key::kOnEviction, "retry"}}),
       [](Scenario& s) {
         run_both(s);
         s.group_workload(2).admitted().evicted();
       },
       {"note that <gang> is <round 1>; stop <gang>: Evicted by Kueue: by Kueue (gangway: queue again)",
        "event Preempted", "stop work-0: Evicted by Kueue: by Kueue (gangway: queue again)",
        "stop work-1: Evicted by Kueue: by Kueue (gangway: queue again)"}},
      {"after a member's failure",
       pair(),
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].ended(Progress::kFailed);
         s.group_workload(2).admitted();
       },
       {"note that <gang> is <round 1>; stop <gang>: Stopped with its gang: pod work-1 failed", "event MemberFailed",
        "stop and keep work-0: Stopped with its gang: pod work-1 failed"}},
      {"after a false start",
       pair({{Key::kStartTimeout, "5s"}}, 1),
       [](Scenario& s) {
         s.enqueued_gang(1)[0].ungated();
         s.group_workload(1).admitted();
         s.now += std::chrono::seconds(5);
       },
       {"note that <gang> is <round 1>; stop <gang>: Did not start in time: 0 of 1 members had a node after 5s "
        "(gangway: queue again); false start 1",
        "event NotStarted",
        "stop work-0: Did not start in time: 0 of 1 members had a node after 5s (gangway: queue again)"}},
      {"when a member has a node and cannot start",
       pair({{Key::kStartTimeout, "5s"}}, 1),
       [](Scenario& s) {
         s.enqueued_gang(1)[0].running()->started = false;
         s.group_workload(1).admitted();
         s.now += std::chrono::seconds(5);
       },
       {"note that <gang> is <round 1>; stop <gang>: Did not start in time: 0 of 1 members had started their "
        "containers after 5s (gangway: queue again); false start 1",
        "event NotStarted",
        "stop work-0: Did not start in time: 0 of 1 members had started their containers after 5s (gangway: queue "
        "again)"}},
      {"after a member's disruption",
       pair(),
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].running().terminating(Cause::kDrained);
         s.group_workload(2).admitted();
       },
       {"note that <gang> is <round 1>; stop <gang>: Stopped with its gang after a disruption: pod work-1: Drained "
        "from its node: why (gangway: queue again)",
        "event Drained", "event MemberDisrupted",
        "stop work-0: Stopped with its gang after a disruption: pod work-1: Drained from its node: why (gangway: queue "
        "again)"}},
      {"after the failure of a member beyond its core",
       pair({{Key::kOnMemberFailure, "stop"}, {Key::kGangMin, "1"}}, 3),
       [](Scenario& s) {
         s.enqueued_gang(1)[0].running();
         s.group_workload(1).admitted();
         s.pod(1).enqueued().running()->round = s.gang();
         s.pod(2).enqueued().ended(Progress::kFailed)->round = s.gang();
       },
       {"note that <gang> is <round 1>; stop <gang>: Stopped with its gang: pod work-2 failed", "event MemberFailed",
        "stop and keep work-0: Stopped with its gang: pod work-2 failed",
        "stop and keep work-1: Stopped with its gang: pod work-2 failed"}},
      {"when its real size is not the one that it was enqueued with",
       pair(),
       [](Scenario& s) {
         s.pod(0).enqueued(s.gang(), 2);
         s.node(1).progress = Progress::kSkipped;
       },
       {"note that <gang> is <round 1>; stop <gang>: Evicted by Kueue: its gang has changed size (gangway: queue "
        "again)",
        "recreate work-0"}},
      {"when the last of its members are to be made again, before their pods are gone",
       pair({{Key::kOnEviction, "retry"}}),
       [](Scenario& s) {
         for (auto member : s.enqueued_gang(2)) member.hidden(Cause::kDrained);
         s.group_workload(2).admitted();
       },
       {"note that <gang> is <round 1>; stop <gang>: Evicted by Kueue: its gang is forming again (gangway: queue "
        "again)",
        "event Drained", "event Drained", "finish <gang>"}},
      {"when all its members are retried",
       pair({}, 1),
       [](Scenario& s) {
         s.enqueued_gang(1)[0].failed_for_now();
         s.group_workload(1).admitted();
         s.pod(0);
       },
       {"note that <gang> is <round 1>; stop <gang>: Evicted by Kueue: its gang is forming again (gangway: queue "
        "again)",
        "finish <gang>"}},
  });
}

TEST_CASE("a gang in the other phases") {
  check_phase<planner::phase::Backoff>({
      {"sits out its delay",
       pair({}, 1),
       [](Scenario& s) {
         s.pod(0);
         s.run.ledger.gangs[s.gang()] = {.group = s.round(1), .not_before = Time(std::chrono::hours(2))};
       },
       {"gang work (1 gated): did not start in time; queues again at 1970-01-01T02:00:00Z"}},
  });
  check_phase<planner::phase::Failed>({
      {"fails with a member that will not return",
       pair(),
       [](Scenario& s) {
         s.pod(0);
         s.node(1).progress = Progress::kFailed;
       },
       {"event CannotStart",
        "fail work-0: Cannot start: gang work has lost a member that will not return: work failed"}},
      {"repeats the reason for which a member was refused",
       pair(),
       [](Scenario& s) {
         s.pod(0);
         s.node(1).progress = Progress::kFailed;
         s.node(1).message = "Cannot start: too wide";
       },
       {"event CannotStart", "fail work-0: Cannot start: too wide"}},
  });
  check_phase<planner::phase::Blocked>({
      {"waits for its scheduler's API",
       pair({{Key::kPlacement, "volcano"}}),
       [](Scenario& s) { s.pod(0); },
       {"gang work (1 gated): placement is volcano, and this cluster does not serve its API"}},
  });
  check_phase<planner::phase::Recreating>({
      {"recreates a pod that joined an earlier round",
       pair(),
       [](Scenario& s) {
         s.pod(0).enqueued(s.gang(), 2);
         s.run.ledger.gangs[s.gang()] = {.group = s.round(1)};
       },
       {"recreate work-0"}},
  });
  check_phase<planner::phase::Obstructed>({
      {"waits with its paused run",
       pair(),
       [](Scenario& s) {
         s.pod(0);
         s.run.ledger.pause = Pause{"why"};
         s.run.hold = Hold::kOurs;
       },
       {"the run (1 gated): paused: why; continue it with `gangway resume`"}},
  });
  check_phase<planner::phase::Ended>({
      {"is left to Kueue once all have succeeded",
       pair(),
       [](Scenario& s) {
         for (auto member : s.enqueued_gang(2)) member.ended(Progress::kSucceeded);
         s.group_workload(2).admitted();
       },
       {}},
  });
}

}  // namespace
}  // namespace gangway::testing
