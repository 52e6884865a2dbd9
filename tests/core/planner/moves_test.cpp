#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

TEST_CASE("an enqueued pod follows its run") {
  const SettingList elsewhere{{Key::kQueue, "other"}};
  const SettingList high{{Key::kPriorityClass, "high"}};
  const SettingList in_gang{{Key::kGang, "true"}};
  const std::string step = "step work (1 gated): waiting for 1 cpu in queue default";
  const std::string gang = "gang work (2 gated): waiting for 2 cpu in queue default";
  const auto queued = [](Scenario& s) { s.workload_of(s.pod().enqueued()); };
  check_cases({
      {"to another queue, and names the old one until its Workload has",
       {.run = elsewhere},
       queued,
       {"move work-0 to other", step}},
      {"to another priority class", {.run = high}, queued, {"move work-0 to default at high", step}},
      {"and has its Workload changed where Kueue would keep a PriorityClass",
       {.run = high},
       [](Scenario& s) {
         auto pod = s.pod().enqueued();
         pod->queue_labels.priority_class = "high";
         s.workload_of(pod)->has_pod_priority_class = true;
       },
       {"update pod-work-0: queue default at priority 10 of high", step}},
      {"as a new pod, where it is to have no priority class any more",
       {},
       [](Scenario& s) { s.pod().enqueued()->queue_labels.priority_class = "high"; },
       {"recreate work-0"}},
      {"as a new pod, where it has quota in the old queue",
       {.run = elsewhere},
       [](Scenario& s) { s.workload_of(s.pod().enqueued().admitted()).admitted(); },
       {"recreate work-0"}},
      {"but not once it runs",
       {.run = elsewhere},
       [](Scenario& s) { s.workload_of(s.pod().enqueued().running()).admitted(); },
       {}},
      {"but is left where another webhook has put it",
       {},
       [](Scenario& s) {
         auto pod = s.pod().enqueued().admitted();
         pod->relabelled = true;
         s.workload_of(pod).admitted()->queue = "other";
       },
       {"ungate work-0"}},
      {"back, if its run has been moved back",
       {.work = in_gang, .width = 2},
       [](Scenario& s) {
         s.enqueued_gang(2)[1]->queue_labels.queue = "other";
         s.group_workload(2);
       },
       {"move work-1 to default", gang}},
      {"with all of its gang",
       {.run = elsewhere, .work = in_gang, .width = 2},
       [](Scenario& s) {
         s.enqueued_gang(2);
         s.group_workload(2);
       },
       {"move work-0 to other", "move work-1 to other", gang}},
      {"unless it returns to a gang that runs in the old queue",
       {.run = elsewhere, .work = {{Key::kGang, "true"}, {Key::kOnMemberFailure, "continue"}}, .width = 2},
       [](Scenario& s) {
         auto members = s.enqueued_gang(2);
         members[0].running();
         members[1].failed_for_now();
         s.group_workload(2).admitted();
         s.pod(1);
       },
       {"enqueue work-1-retry in <gang> of 2, rank 1 of 2"}},
  });
}

TEST_CASE("a budget follows its run") {
  const auto reserve = [](const SettingList::value_type& more) {
    return RunSpec{.run = {{Key::kAdmit, "reserve"}, more}};
  };
  const RunSpec slot_elsewhere{.run = {{Key::kAdmit, "run"}, {Key::kQueue, "other"}}};
  const std::string waits = "reservation for the run (0 gated): waiting for 1 cpu in queue default";
  const auto queued = [](Scenario& s) {
    s.run.hold = Hold::kOurs;
    return s.reservation(1);
  };
  check_cases({
      {"to another queue", reserve({Key::kQueue, "other"}), queued, {"update <reservation>: queue other", waits}},
      {"to another priority class",
       reserve({Key::kPriorityClass, "high"}),
       queued,
       {"update <reservation>: queue default at priority 10 of high", waits}},
      {"and loses the priority of `protect`",
       reserve({Key::kQueue, "default"}),
       [&](Scenario& s) { queued(s)->priority = INT32_MAX; },
       {"update <reservation>: queue default", waits}},
      {"and returns to the queue once it has grown",
       reserve({Key::kQueue, "default"}),
       [&](Scenario& s) { queued(s)->withdrawn = true; },
       {"return <reservation>", waits}},
      {"but keeps a priority that someone has edited",
       reserve({Key::kQueue, "default"}),
       [&](Scenario& s) { queued(s)->priority = 7; },
       {waits}},
      {"and out of the way of a new LimitRange",
       reserve({Key::kQueue, "default"}),
       [&](Scenario& s) {
         queued(s);
         s.limits.container.max = {{"cpu", 500}};
       },
       {"update <reservation>: queue default, for 1 cpu as overhead", waits}},
      {"as a new Workload, if it is a slot",
       slot_elsewhere,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot();
       },
       {"create <other slot> for 1 gangway.dev/runs", "delete <slot>",
        "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue other"}},
      {"but not while it is being evicted",
       slot_elsewhere,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot().admitted().evicted();
       },
       {"event Preempted", "requeue <slot>"}},
      {"but not once it is admitted",
       slot_elsewhere,
       [](Scenario& s) {
         s.slot().admitted();
         s.pod();
       },
       {"enqueue work-0, to queue other"}},
  });
}

}  // namespace
}  // namespace gangway::testing
