#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

constexpr const char* kSelecting =
    "gang work (3 gated): has quota for its gang-min, and is finding out how many more members fit";

// The core of one and the last member are admitted. Returns the Workload of the one between, which is not.
WorkloadBuilder admit_all_but_one(Scenario& s) {
  s.enqueued_gang(1)[0].admitted();
  s.group_workload(1).admitted();
  auto left_out = s.pod(1).enqueued();
  auto last = s.pod(2).enqueued().admitted();
  left_out->round = last->round = s.gang();
  s.workload_of(last).admitted();
  return s.workload_of(left_out);
}

void select(Scenario& s, std::set<int> members, int round = 0) {
  s.run.ledger.gangs[s.gang()] = {
      .group = round == 0 ? s.gang() : s.round(round), .round = round, .selection = Selection{std::move(members)}};
}

TEST_CASE("an elastic gang") {
  const RunSpec elastic{.work = {{Key::kGang, "true"}, {Key::kGangMin, "1"}, {Key::kGangRest, "skip"}}, .width = 3};
  RunSpec reserved = elastic;
  reserved.run = {{Key::kRequests, "{cpu: 2}"}};
  check_cases({
      {"enqueues its core, with no rank yet",
       elastic,
       [](Scenario& s) {
         for (int index = 0; index < 3; ++index) s.pod(index);
       },
       {"enqueue work-0 in <gang> of 1", "gang work (2 gated): the rest follow once its first 1 have started"}},
      {"enqueues the rest once the core is admitted, and starts nothing",
       elastic,
       [](Scenario& s) {
         s.enqueued_gang(1)[0].admitted();
         s.group_workload(1).admitted();
         s.pod(1);
         s.pod(2);
       },
       {"enqueue work-1, following <gang>", "enqueue work-2, following <gang>", kSelecting}},
      {"gives Kueue time", elastic, admit_all_but_one, {kSelecting}},
      {"selects those that are admitted by then",
       elastic,
       [](Scenario& s) {
         admit_all_but_one(s);
         s.now += std::chrono::seconds(4);
       },
       {"select 0, 2", kSelecting}},
      {"waits while Kueue makes room for another",
       elastic,
       [](Scenario& s) {
         admit_all_but_one(s)->preempting = true;
         s.now += std::chrono::minutes(1);
       },
       {kSelecting}},
      {"does not wait if all are admitted",
       elastic,
       [](Scenario& s) { admit_all_but_one(s).admitted(); },
       {"select 0, 1, 2", kSelecting}},
      {"starts the selected with no gap in their ranks, and skips the others",
       elastic,
       [](Scenario& s) {
         admit_all_but_one(s);
         select(s, {0, 2});
       },
       {"ungate work-0, rank 0 of 2", "ungate work-2, rank 1 of 2", "skip work-1"}},
      {"forms again if a selected member has lost its quota",
       elastic,
       [](Scenario& s) {
         admit_all_but_one(s);
         select(s, {0, 1, 2});
       },
       {"note that <gang> is <round 1>; stop <gang>: Evicted by Kueue: its gang has lost a member's quota (gangway: "
        "queue again)",
        "recreate work-0", "recreate work-1", "recreate work-2"}},
      {"is one pod group in a later round",
       elastic,
       [](Scenario& s) {
         s.pod(0);
         s.node(1).progress = Progress::kSucceeded;
         s.pod(2);
         select(s, {0, 2}, 1);
       },
       {"enqueue work-0 in <round 1> of 2", "enqueue work-2 in <round 1> of 2"}},
      {"selects what its reservation has room for",
       reserved,
       [](Scenario& s) {
         for (int index = 0; index < 3; ++index) s.pod(index);
         s.reservation(2).admitted();
       },
       {"select 0, 1", "gang work (2 gated): the rest follow once its first 1 have started"}},
      {"is then paid for as one",
       reserved,
       [](Scenario& s) {
         for (int index = 0; index < 3; ++index) s.pod(index);
         s.reservation(2).admitted();
         select(s, {0, 1});
       },
       {"pay for work-0, rank 0 of 2", "pay for work-1, rank 1 of 2", "skip work-2"}},
  });
}

}  // namespace
}  // namespace gangway::testing
