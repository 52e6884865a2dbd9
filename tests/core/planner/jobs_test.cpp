#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

const std::string kIsPaused = "the run (0 gated): paused: why; continue it with `gangway resume`";

TEST_CASE("a step's job") {
  const auto launcher = [](Template& work) { work.launcher = true; };
  const RunSpec plain{.edit_work = launcher};
  const RunSpec with_slot{.run = {{Key::kAdmit, "run"}}, .edit_work = launcher};
  const auto launched = [](Scenario& s) { s.pod().running()->exempt = Exemption::kHelper; };
  const auto paused_now = [&](Scenario& s) {
    launched(s);
    s.run.hold = Hold::kOurs;
    s.run.ledger.pause = Pause{.reason = "why", .stops_steps = true};
  };
  const StepsJob paused{.active = false, .paused = true};
  check_cases({
      {"has its wait on the run",
       plain,
       [&](Scenario& s) {
         launched(s);
         s.job();
       },
       {"Job train (0 gated): waiting for 2 cpu in queue default"}},
      {"says so if someone has deactivated it",
       plain,
       [](Scenario& s) { s.job({.active = false}); },
       {"Job train (0 gated): was deactivated in Kueue; set spec.active to true on its Workload"}},
      {"is stopped in place of its step, and keeps the slot meanwhile",
       with_slot,
       [&](Scenario& s) {
         paused_now(s);
         s.slot().admitted();
         s.job().admitted();
       },
       {"pause job-train", kIsPaused}},
      {"lets the slot go once it has stopped",
       with_slot,
       [&](Scenario& s) {
         paused_now(s);
         s.slot().admitted();
         s.job(paused);
       },
       {"delete <slot>", kIsPaused}},
      {"is all that lets the slot go, since a launcher may wait for something else",
       with_slot,
       [&](Scenario& s) {
         paused_now(s);
         s.slot().admitted();
       },
       {kIsPaused}},
      {"stays stopped until the run has its slot again",
       with_slot,
       [&](Scenario& s) {
         launched(s);
         s.run.hold = Hold::kOurs;
         s.job(paused);
       },
       {"create <slot> for 1 gangway.dev/runs",
        "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue default"}},
      {"goes on then",
       with_slot,
       [&](Scenario& s) {
         launched(s);
         s.slot().admitted();
         s.job(paused);
       },
       {"resume job-train"}},
      {"stays stopped if its run is gone",
       plain,
       [&](Scenario& s) {
         s.run_is_gone = true;
         s.job(paused);
       },
       {"leave job-train"}},
  });
}

TEST_CASE("a run that another has started") {
  const RunSpec one_slot{.run = {{Key::kAdmit, "run"}}};
  const auto makers_pause = [](Scenario& s) {
    s.run.hold = Hold::kOurs;
    s.family.makers_pause = Pause{.reason = "why", .stops_steps = true};
    s.pod().enqueued().running();
  };
  check_cases({
      {"uses its maker's slot",
       one_slot,
       [](Scenario& s) {
         s.family.lent = {{"gangway.dev/runs", kOne}};
         s.pod();
       },
       {"enqueue work-0"}},
      {"takes a slot of another name for itself",
       one_slot,
       [](Scenario& s) {
         s.family.lent = {{"door", kOne}};
         s.run.hold = Hold::kOurs;
       },
       {"create <slot> for 1 gangway.dev/runs",
        "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue default"}},
      {"keeps its maker's slot held while its pods run",
       one_slot,
       [](Scenario& s) {
         s.family.borrowed = {s.slot().admitted()->uid};
         s.run.ended = true;
       },
       {}},
      {"takes what it needs beyond the loan",
       {.run = {{Key::kSlots, "{door: 2}"}}},
       [](Scenario& s) {
         s.family.lent = {{"door", kOne}};
         s.run.hold = Hold::kOurs;
       },
       {"create <slot> for 1 door", "slot for the run (0 gated): waiting for 1 door in queue default"}},
      {"has its templates take turns on a loan",
       {.work = {{Key::kSlots, "{door: 1}"}}, .loops = 2},
       [](Scenario& s) {
         s.family.lent = {{"door", kOne}};
         s.pod(0, 0);
         s.pod(0, 1);
       },
       {"enqueue work-0", "step work (1 gated): another part of the run is using the same slot"}},
      {"stops when its maker's slot is evicted",
       one_slot,
       [](Scenario& s) {
         static const Workload loan{.sets = {{"main", {{{{"gangway.dev/runs", kOne}}}}}},
                                    .eviction = Eviction{Cause::kPreempted, "by Kueue"}};
         s.family.recalled = {&loan};
         s.pod().enqueued().running();
       },
       {"stop work-0: Evicted by Kueue: by Kueue (gangway: queue again)"}},
      {"and that slot waits for it",
       one_slot,
       [](Scenario& s) {
         s.run.hold = Hold::kOurs;
         s.family.borrowed = {s.slot().admitted().evicted()->uid};
       },
       {"event Preempted", "slot for the run (0 gated): was evicted, and waits for its steps to stop"}},
      {"pauses with its maker, and lets a step finish that cannot run again",
       {.work = {{Key::kOnEviction, "fail"}}},
       makers_pause,
       {kIsPaused}},
      {"stops one that can",
       {},
       makers_pause,
       {"stop work-0: " + stored_message(stop_for({Cause::kPaused, "why"}, {})), kIsPaused}},
  });
}

}  // namespace
}  // namespace gangway::testing
