#include "core/planner/rendezvous.h"

#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

const RunSpec kGang{.work = {{Key::kGang, "true"}, {Key::kRendezvous, "env"}}, .width = 2};

void admitted_gang(Scenario& s) {
  auto members = s.enqueued_gang(2);
  for (auto& member : members) member.admitted()->rendezvous = Rendezvous::kEnv;
  members[0]->has_rank_zero = true;
  s.group_workload(2).admitted();
}

void with_service(Scenario& s) { s.run.ledger.services["old"] = requeue_key(s.gang()); }

TEST_CASE("a rendezvous") {
  check_cases({
      {"has its Service before any member starts, and one leader",
       kGang,
       admitted_gang,
       {"Service for <gang>", "ungate work-0, as leader", "ungate work-1"}},
      {"has a pod made again that lacks the variables",
       kGang,
       [](Scenario& s) {
         s.pod(0)->rendezvous = Rendezvous::kEnv;
         s.pod(1);
       },
       {"recreate work-1"}},
      {"needs no Service for a gang of one",
       {.work = kGang.work},
       [](Scenario& s) {
         auto pod = s.pod().enqueued().admitted();
         pod->rendezvous = Rendezvous::kEnv;
         s.workload_of(pod).admitted();
       },
       {"ungate work-0, rank 0 of 1, as its own leader"}},
      {"leaves a step alone that is in no gang",
       {.run = {{Key::kRendezvous, "torch"}}},
       [](Scenario& s) { s.pod(); },
       {"enqueue work-0"}},
      {"keeps an earlier round's Service while a member runs",
       kGang,
       [](Scenario& s) {
         for (auto& member : s.enqueued_gang(2)) member.running();
         s.group_workload(2).admitted();
         with_service(s);
       },
       {}},
      {"deletes it once none does", kGang, with_service, {"delete a Service"}},
  });
}

TEST_CASE("each round of each gang has a leader's name of its own") {
  Scenario s({.work = kGang.work, .width = 1, .loops = 2});
  for (const int loop : {0, 1}) s.pod(0, loop);
  std::set<std::string> names;
  for (const int round : {0, 1}) {
    for (const int loop : {0, 1}) s.run.ledger.gangs[s.gang(loop)].group = s.round(round, loop);
    const Snapshot snapshot = s.snapshot();
    const planner::View view(snapshot, s.run, s.now);
    for (const Claim& claim : view.claims) {
      StartMarks marks;
      planner::add_leader_marks(view, claim, *snapshot.pods.front(), marks);
      CHECK_THAT(marks.leader, Matches("leader-[-a-z0-9]{1,56}[.]team[.]svc"));
      names.insert(marks.leader);
    }
  }
  CHECK(names.size() == 4);
}

}  // namespace
}  // namespace gangway::testing
