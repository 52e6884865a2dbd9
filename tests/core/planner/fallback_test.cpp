#include "core/planner/fallback.h"

#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using NodeLabels = std::map<std::string, std::string>;

void offer(Scenario& s, const std::vector<std::pair<std::string, NodeLabels>>& flavors) {
  auto& offered = s.queues.cluster["all"].groups.emplace_back().flavors;
  for (const auto& [name, labels] : flavors) {
    s.queues.flavors[name].additions.node_selector = labels;
    offered.push_back({name, {{"cpu", 8 * kOne}}});
    s.queues.cluster["all"].by_flavor[flavored(name, "cpu")] = 8 * kOne;
  }
}

void offer_two(Scenario& s) { offer(s, {{"spot", {{"capacity", "spot"}}}, {"steady", {{"capacity", "steady"}}}}); }

// Its engine has not seen the end yet, so the plan does nothing else about it.
void lose(PodBuilder pod, Cause cause) {
  pod.hidden(cause).traits().shape.node_constraints = R"({"nodeSelector":{"capacity":"spot"}})";
}

FlavorRecords& records_of_step(Scenario& s) { return s.run.ledger.flavors[requeue_key(s.node().path)]; }

std::vector<std::string> counted(Scenario& s) {
  auto lines = s.lines();
  std::erase_if(lines, [](const std::string& line) { return !line.ends_with(" spot"); });
  return lines;
}

TEST_CASE("which stops count against a flavor") {
  for (std::size_t index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    const std::set faults{Cause::kNotStarted,       Cause::kDrained,  Cause::kNodeLost,
                          Cause::kEvictedByKubelet, Cause::kRejected, Cause::kCapacityLost};
    Scenario s({});
    offer_two(s);
    lose(s.pod().enqueued(), cause);
    CAPTURE(cause_name(cause));
    CHECK(counted(s) == std::vector<std::string>(faults.count(cause), "1 lost on spot"));
  }
}

TEST_CASE("an attempt counts once, and the one that is enough leaves the flavor") {
  using Lines = std::vector<std::string>;
  const auto [after, earlier, expected] = GENERATE(table<std::string, std::string, Lines>({
      {"2", "work-0", {}},
      {"2", "another", {"leave spot"}},
      {"3", "another", {"2 lost on spot"}},
      {"0", "another", {}},
  }));
  Scenario s({.work = {{Key::kFallbackAfter, after}}});
  offer_two(s);
  lose(s.pod().enqueued(), Cause::kNodeLost);
  records_of_step(s)["spot"].attempts = {requeue_key(earlier)};
  CHECK(counted(s) == expected);
}

TEST_CASE("members that lose their nodes together have lost one attempt") {
  Scenario s({.work = {{Key::kGang, "true"}}, .width = 2});
  offer_two(s);
  for (auto& member : s.enqueued_gang(2)) lose(member, Cause::kNodeLost);
  CHECK(counted(s) == std::vector<std::string>{"1 lost on spot"});
}

TEST_CASE("a step that has left a flavor") {
  const auto having_left = [](const std::function<void(Scenario&)>& set_up) {
    return [=](Scenario& s) {
      set_up(s);
      records_of_step(s)["spot"].left = 1;
      s.pod();
    };
  };
  const std::vector<std::string> falls_back{"event FellBack", "enqueue work-0, not on spot"};
  check_cases({
      {"asks for another", {}, having_left(offer_two), falls_back},
      {"does so where each label is shared by some flavor",
       {},
       having_left([](Scenario& s) {
         offer(s, {{"spot", {{"capacity", "spot"}, {"arch", "x86"}}},
                   {"cheap", {{"capacity", "spot"}, {"arch", "x86"}, {"zone", "b"}}},
                   {"steady", {{"capacity", "steady"}, {"arch", "x86"}}}});
       }),
       falls_back},
      {"stays if there is no other",
       {},
       having_left([](Scenario& s) {
         offer(s, {{"spot", {{"capacity", "spot"}}}});
       }),
       {"enqueue work-0"}},
      {"stays if the other is too small",
       {},
       having_left([](Scenario& s) {
         offer_two(s);
         s.queues.cluster["all"].groups.front().flavors.back().most["cpu"] = 0;
       }),
       {"enqueue work-0"}},
      {"stays if it does not tolerate the other",
       {},
       having_left([](Scenario& s) {
         offer_two(s);
         s.queues.flavors["steady"].taints = {{"reserved", "", "NoSchedule"}};
       }),
       {"enqueue work-0"}},
      {"stays if the other has no quota but what a cohort with none might lend",
       {},
       having_left([](Scenario& s) {
         offer_two(s);
         s.queues.cluster["all"].by_flavor.erase("steady/cpu");
       }),
       {"enqueue work-0"}},
      {"stays if only the other has a topology",
       {},
       having_left([](Scenario& s) {
         offer_two(s);
         s.queues.flavors["steady"].topology_aware = true;
       }),
       {"enqueue work-0"}},
      {"stays where its author has put it",
       {},
       [](Scenario& s) {
         offer(s, {{"spot", {{"capacity", "spot"}}}, {"plain", {}}});
         records_of_step(s)["spot"].left = 1;
         s.pod().traits().shape.node_constraints = R"({"nodeSelector":{"capacity":"spot"}})";
       },
       {"enqueue work-0"}},
      {"goes back once the other has failed it too",
       {},
       having_left([](Scenario& s) {
         offer_two(s);
         records_of_step(s)["steady"].left = 2;
       }),
       {"event FellBack", "enqueue work-0"}},
      {"goes back also from a flavor that nothing rules out",
       {},
       having_left([](Scenario& s) {
         offer(s, {{"spot", {{"capacity", "spot"}}}, {"plain", {}}});
         records_of_step(s)["plain"].left = 2;
       }),
       {"enqueue work-0"}},
      {"stays once the setting is 0",
       {.work = {{Key::kFallbackAfter, "0"}}},
       having_left(offer_two),
       {"enqueue work-0"}},
  });
}

TEST_CASE("a narrowed step that finds no node is stopped after a gang's start-timeout") {
  // With no flavor left, the line has narrowed it.
  const auto [waited, left, is_stopped] =
      GENERATE(table<Duration, int, bool>({{29min, 1, false}, {31min, 1, true}, {31min, 0, false}}));
  Scenario s({});
  offer_two(s);
  records_of_step(s)["spot"].left = left;
  auto pod = s.pod().enqueued().ungated();
  pod->on_node = pod->started = false;
  pod->ungated_at = s.now - waited;
  pod.traits().shape = without_nodes(pod->traits->shape, std::vector<NodeLabel>{{"capacity", "spot"}});
  CHECK(std::ranges::any_of(s.lines(), [](const std::string& line) { return line.starts_with("stop work-0"); }) ==
        is_stopped);
}

TEST_CASE("narrowing can be taken back, and leaves what the author wrote") {
  const std::string own = R"("matchExpressions":[{"key":"capacity","operator":"NotIn","values":["old"]}])";
  const std::string required = R"({"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":)";
  const Shape shape{.node_constraints = GENERATE_COPY(as<std::string>(), "", R"({"nodeSelector":{"arch":"x86"}})",
                                                      required + R"({"nodeSelectorTerms":[{)" + own + "}]}}}}")};
  const Shape narrowed = without_nodes(shape, std::vector<NodeLabel>{{"capacity", "spot"}, {"zone", "a"}});
  CHECK((is_narrowed(narrowed) && !is_narrowed(shape)));
  CHECK(as_authored(narrowed) == shape);
  CHECK(comparable_constraints(narrowed) == comparable_constraints(shape));
}

TEST_CASE("a reservation on a flavor that it has left") {
  const RunSpec two_steps{.run = {{Key::kAdmit, "reserve"}}, .width = 2};
  const auto on_spot = [](Scenario& s) {
    offer_two(s);
    auto reservation = s.reservation(2).admitted();
    reservation->sets.front().flavors["cpu"] = "spot";
    s.run.ledger.flavors[requeue_key(reservation->name)]["spot"].left = 1;
    s.pod(0);
    return reservation;
  };
  const std::string wait =
      "step work (1 gated): the reservation for the run leaves flavor spot, and is renewed when its steps have stopped";
  check_cases({
      {"is given back", two_steps, on_spot, {"delete <reservation>", wait}},
      {"goes on paying while a step runs, which may need the one that asks",
       two_steps,
       [&](Scenario& s) {
         const Workload& reservation = *on_spot(s);
         s.pod(1).paid_by(reservation);
       },
       {"pay for work-0"}},
  });
}

}  // namespace
}  // namespace gangway::testing
