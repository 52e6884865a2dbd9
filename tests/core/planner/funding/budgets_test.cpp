#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

TEST_CASE("a slot") {
  const RunSpec one_slot{.run = {{Key::kAdmit, "run"}}};
  const std::string queued = "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue default";
  const std::string evicted = "slot for the run (0 gated): was evicted, and waits for its steps to stop";
  check_cases({
      {"is asked for by a held run",
       one_slot,
       [](Scenario& s) { s.run.hold = Hold::kOurs; },
       {"create <slot> for 1 gangway.dev/runs", queued}},
      {"comes after the engine's own locks",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.run.ready = false;
       },
       {"slot for the run (0 gated): the run is waiting for its engine, or for one of the engine's locks"}},
      {"holds the run again if someone has resumed it",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kBypassed;
         s.slot();
       },
       {"hold the run", queued}},
      {"counts the pods that wait behind it",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot();
         s.pod();
       },
       {"slot for the run (1 gated): waiting for 1 gangway.dev/runs in queue default"}},
      {"ends the hold once admitted",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot().admitted()->pods_ready = false;
       },
       {"end the hold", "mark ready <slot>"}},
      {"lets steps queue",
       one_slot,
       [](Scenario& s) {
         s.slot().admitted();
         s.pod();
       },
       {"enqueue work-0"}},
      {"does not count if another run owns it",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot().admitted()->owner_uids = {"other"};
       },
       {"create <slot> for 1 gangway.dev/runs", queued}},
      {"stops its steps when it is evicted",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot().admitted().evicted();
         s.pod().enqueued().running();
       },
       {"event Preempted", "stop work-0: Evicted by Kueue: by Kueue (gangway: queue again)", evicted}},
      {"is kept while an enqueued step could still be ungated",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot().admitted().evicted();
         s.pod().enqueued();
       },
       {"event Preempted", "recreate work-0", evicted}},
      {"is kept for such a step of a paused run too",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.run.ledger.pause = Pause{"why"};
         s.slot().admitted();
         s.pod().enqueued();
       },
       {"recreate work-0", "the run (0 gated): paused: why; continue it with `gangway resume`"}},
      {"is given back, and queues again, once nothing uses it",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot().admitted().evicted();
       },
       {"event Preempted", "requeue <slot>"}},
      {"does not hold a run whose step has failed, and that may be about to end",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.slot();
         s.node().progress = Progress::kFailed;
       },
       {"end the hold", queued}},
      {"is deleted when its run has ended",
       one_slot,
       [](Scenario& s) {
         s.run.ended = true;
         s.slot().admitted();
       },
       {"delete <slot>"}},
      {"is given back by a postponed run that does not begin",
       one_slot,
       [](Scenario& s) {
         s.run.postponed = true;
         s.slot().admitted();
         s.now += std::chrono::seconds(30);
       },
       {"delete <slot>"}},
      {"is used by one scope at a time",
       {.run = {{Key::kSlots, "{door: 1}"}}, .work = {{Key::kSlots, "{door: 1}"}}, .loops = 2},
       [](Scenario& s) {
         s.slot().admitted()->sets[0].set.shape.requests = {{"door", kOne}};
         s.pod(0, 0);
         s.pod(0, 1);
       },
       {"enqueue work-0", "step work (1 gated): another part of the run is using the same slot"}},
  });
}

TEST_CASE("a reservation") {
  const SettingList reserve{{Key::kAdmit, "reserve"}};
  const RunSpec steps{.run = reserve, .width = 2};
  const RunSpec gang{.run = reserve, .work = {{Key::kGang, "true"}}, .width = 2};
  const auto limited = [&](const std::string& seconds) {
    return RunSpec{.run = reserve, .work = {{Key::kMaxExecTime, seconds}}};
  };
  const auto run_for_a_minute = [](Scenario& s) {
    s.pod().paid_by(*s.reservation(1).admitted());
    s.now += std::chrono::minutes(1);
  };
  check_cases({
      {"asks for the peak",
       steps,
       [](Scenario& s) { s.run.hold = Hold::kOurs; },
       {"create <reservation> for 2 cpu", "reservation for the run (0 gated): waiting for 2 cpu in queue default"}},
      {"keeps a time limit while its run is paused",
       {.run = reserve, .work = {{Key::kMaxExecTime, "5"}}},
       [&](Scenario& s) {
         run_for_a_minute(s);
         s.run.ledger.pause = Pause{"why"};
         s.run.hold = Hold::kOurs;
       },
       {"event TimeLimit", "stop and keep work-0: Ran out of time: exceeding the maximum execution time",
        "the run (0 gated): paused: why; continue it with `gangway resume`"}},
      {"pays for the steps that fit",
       {.run = {{Key::kRequests, "{cpu: 1}"}}, .width = 2},
       [](Scenario& s) {
         s.reservation(1).admitted();
         s.pod(0);
         s.pod(1);
       },
       {"pay for work-0", "step work (1 gated): waiting for room in the reservation for the run"}},
      {"counts a step that is still stopping",
       steps,
       [](Scenario& s) {
         s.pod(0).paid_by(*s.reservation(1).admitted()).terminating();
         s.pod(1);
       },
       {"step work (1 gated): waiting for room in the reservation for the run"}},
      {"pays for a gang whole",
       gang,
       [](Scenario& s) {
         s.reservation(2).admitted();
         s.pod(0);
         s.pod(1);
       },
       {"pay for work-0, rank 0 of 2", "pay for work-1, rank 1 of 2"}},
      {"is given back to grow",
       {.run = reserve, .work = gang.work, .width = 2, .loops = 2},
       [](Scenario& s) {
         s.pod(0, 1).paid_by(*s.reservation(1).admitted()).ended(Progress::kSucceeded);
         s.pod(0);
         s.pod(1);
       },
       {"event ReservationTooSmall", "delete <reservation>",
        "gang work (2 gated): larger than the reservation for the run, which is renewed when its running steps have "
        "ended"}},
      {"waits for a step's approvers",
       steps,
       [](Scenario& s) {
         s.reservation(2).admitted();
         s.pod(0).traits().approvers = "a/b";
       },
       {"step work (1 gated): waits for a/b to lift kueue.x-k8s.io/admission-gated-by"}},
      {"stops a step that is out of time",
       limited("30"),
       run_for_a_minute,
       {"event TimeLimit", "stop and keep work-0: Ran out of time: exceeding the maximum execution time"}},
      {"lets a step with the longest time limit run", limited("2147483647"), run_for_a_minute, {}},
  });
}

TEST_CASE("a placeholder that a release has left is deleted") {
  const RunSpec keep{.run = {{Key::kKeepPlace, "true"}}};
  check_cases({
      {"unused", keep, [](Scenario& s) { s.placeholder(0); }, {"delete <placeholder 0>"}},
      {"or joined, since Kueue then makes the group's Workload",
       keep,
       [](Scenario& s) { s.pod().enqueued(s.placeholder(0)->name, 1); },
       {"delete <placeholder 0>", "step work (1 gated): waiting for 1 cpu in queue default"}},
  });
}

}  // namespace
}  // namespace gangway::testing
