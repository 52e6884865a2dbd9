// What a plan asks of its ClusterQueue's line, and does with its answer.

#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

Scenario& with_line(Scenario& s) {
  s.turns.emplace();
  s.queues.cluster["all"].line.order = Order::kShortest;
  return s;
}

line::Standing standing_of(Scenario& s) { return plan(s.snapshot(), s.now).report.line.standings.at("all"); }

TEST_CASE("nothing is enqueued before its turn") {
  const RunSpec gang{.work = {{Key::kGang, "true"}}, .width = 2};
  const RunSpec slot{.run = {{Key::kAdmit, "run"}}};
  const std::string step_waits = "step work (1 gated): waiting for 1 cpu in queue default";
  const std::string gang_waits = "gang work (2 gated): waiting for 2 cpu in queue default";
  const std::string slot_waits = "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue default";
  const auto give_turn = [](Scenario& s) { s.turns->go.insert(standing_of(s).batches.at(0).held.at(0).id); };
  const auto recall = [](Scenario& s) { s.turns->back.insert(standing_of(s).sent.at(0).ticket.id); };
  check_cases({
      {"a step waits", {}, [](Scenario& s) { with_line(s).pod(); }, {step_waits}},
      {"a step has its turn",
       {},
       [&](Scenario& s) {
         with_line(s).pod();
         give_turn(s);
       },
       {"enqueue work-0", step_waits}},
      {"a step that is recalled is made again",
       {},
       [&](Scenario& s) {
         s.workload_of(with_line(s).pod().enqueued());
         recall(s);
       },
       {"recreate work-0", step_waits}},
      {"a step that has quota is not recalled",
       {},
       [](Scenario& s) {
         s.workload_of(with_line(s).pod().enqueued().admitted()).admitted();
         s.turns->back = {"work-0"};
       },
       {"ungate work-0"}},
      {"a gang waits",
       gang,
       [](Scenario& s) {
         with_line(s).pod(0);
         s.pod(1);
       },
       {gang_waits}},
      {"a slot waits", slot, [](Scenario& s) { with_line(s).run.hold = Hold::kOurs; }, {slot_waits}},
      {"a slot has its turn",
       slot,
       [&](Scenario& s) {
         with_line(s).run.hold = Hold::kOurs;
         give_turn(s);
       },
       {"create <slot> for 1 gangway.dev/runs", slot_waits}},
      {"a slot that is recalled is deleted",
       slot,
       [&](Scenario& s) {
         with_line(s).run.hold = Hold::kOurs;
         s.slot();
         recall(s);
       },
       {"delete <slot>", slot_waits}},
  });
}

TEST_CASE("a step stands in line while its ClusterQueue is stopped, and is not enqueued") {
  Scenario s({});
  with_line(s).pod();
  s.queues.cluster["all"].stopped = true;
  s.turns->go.insert(standing_of(s).batches.at(0).held.at(0).id);
  const auto enqueues = [](const Action& each) { return std::holds_alternative<action::Enqueue>(each); };
  CHECK(std::ranges::none_of(plan(s.snapshot(), s.now).actions, enqueues));
}

TEST_CASE("a gang is one ticket, from when its last member was made") {
  Scenario s({.work = {{Key::kGang, "true"}, {Key::kExpectedDuration, "1m"}}, .width = 2});
  with_line(s).pod(0);
  s.pod(1)->created += 1s;
  const line::Standing standing = standing_of(s);
  REQUIRE(standing.batches.size() == 1);
  CHECK(standing.batches[0].kind.wide);
  CHECK(standing.batches[0].timing.declared == 1min);
  REQUIRE(standing.batches[0].held.size() == 1);
  CHECK(standing.batches[0].held[0].since == Scenario::kCreated + 1s);
}

TEST_CASE("a step whose pod is made again keeps its ticket and the time that it has waited") {
  Scenario s({});
  with_line(s).pod()->uid = "its second pod";
  s.node().wanted = Scenario::kCreated - 1min;
  s.run.ledger.requeues[requeue_key("work-0")] = 1;
  const line::Ticket ticket = standing_of(s).batches.at(0).held.at(0);
  CHECK(ticket.id == "work-0");
  CHECK(ticket.since == Scenario::kCreated - 1min);
  CHECK(ticket.is_requeued);
}

TEST_CASE("keep-place makes a step or gang as old as its run, and no more starved") {
  Scenario s({.run = {{Key::kKeepPlace, "true"}}, .work = {{Key::kGang, GENERATE("true", "false")}}, .width = 1});
  s.run.created -= 1min;
  with_line(s).pod();
  const line::Ticket ticket = standing_of(s).batches.at(0).held.at(0);
  CHECK(ticket.ready() == s.run.created);
  CHECK(ticket.since == Scenario::kCreated);
}

TEST_CASE("a ticket needs what Kueue charges for it, and does not fit until that is known") {
  Scenario s({});
  with_line(s).pod().traits().shape.requests = {{"card", kOne}};
  s.queues.cluster["all"].groups = {{{{"f", {{"cpu", 8 * kOne}}}}}};
  const Resources free{{"f/cpu", 8 * kOne}};
  CHECK(!standing_of(s).batches.at(0).kind.need.fit(free));
  s.queues.charges["other"][{{"card", kOne}}] = {{"cpu", kOne}};
  CHECK(!standing_of(s).batches.at(0).kind.need.fit(free));
  s.queues.charges["team"][{{"card", kOne}}] = {{"cpu", 2 * kOne}};
  CHECK(standing_of(s).batches.at(0).kind.need.fit(free) == Resources{{"f/cpu", 2 * kOne}});
}

TEST_CASE("a run that another has started passes a starved gang only if that one holds quota") {
  Scenario s({});
  with_line(s).pod();
  Snapshot snapshot = s.snapshot();
  snapshot.family.makers_hold_quota = GENERATE(false, true);
  CHECK(plan(snapshot, s.now).report.line.standings.at("all").batches.at(0).frees_quota ==
        snapshot.family.makers_hold_quota);
}

TEST_CASE("the work left counts steps that have no pod yet, and history learns nothing from a disrupted step") {
  Scenario s({.width = 5});
  s.workload_of(with_line(s).pod(0).enqueued().running()).admitted();
  s.workload_of(s.pod(1).enqueued().running().terminating()).admitted();
  s.pod(2);
  const line::LineReport report = plan(s.snapshot(), s.now).report.line;
  REQUIRE(report.work.size() == 1);
  CHECK(report.work[0].count == 3);
  CHECK(report.activities.size() == 1);
  CHECK(report.activities.contains("work-0"));
  CHECK(report.spoiled == std::set<std::string>{"work-1"});
}

}  // namespace
}  // namespace gangway::testing
