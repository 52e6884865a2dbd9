#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

const SettingList kReserve{{Key::kAdmit, "reserve"}};

void hold(Scenario& s) { s.run.hold = Hold::kOurs; }

TEST_CASE("a budget's priority") {
  const std::string slot = "slot for the run (0 gated): waiting for 1 gangway.dev/runs in queue default";
  const std::string reservation = "reservation for the run (0 gated): waiting for 1 cpu in queue default";
  const auto with_classes = [](Scenario& s) {
    hold(s);
    s.queues.pod_priorities = {{"usual", 1000}, {"also", 2000}, {"urgent", 5000}};
    s.queues.default_priorities = {{"usual", 1000}, {"also", 2000}};
  };
  const auto urgent = [](Template& work) { work.pod_priority_class = "urgent"; };
  const SettingList one_slot{{Key::kAdmit, "run"}};
  const SettingList protect{{Key::kOnEviction, "protect"}};
  check_cases({
      {"is the lowest default",
       {.run = kReserve},
       with_classes,
       {"create <reservation> for 1 cpu at priority 1000 of usual", reservation}},
      {"is its steps' PriorityClass",
       {.run = kReserve, .edit_work = urgent},
       with_classes,
       {"create <reservation> for 1 cpu at priority 5000 of urgent", reservation}},
      {"is that for a slot too",
       {.run = one_slot, .edit_work = urgent},
       with_classes,
       {"create <slot> for 1 gangway.dev/runs at priority 5000 of urgent", slot}},
      {"is a step's WorkloadPriorityClass first",
       {.run = one_slot, .work = {{Key::kPriorityClass, "high"}}, .edit_work = urgent},
       with_classes,
       {"create <slot> for 1 gangway.dev/runs at priority 10 of high", slot}},
      {"is the WorkloadPriorityClass `default` where nothing names one",
       {.run = kReserve},
       [](Scenario& s) {
         hold(s);
         s.queues.workload_priorities["default"] = 5;
       },
       {"create <reservation> for 1 cpu at priority 5 of default", reservation}},
      {"is still its steps' for a slot beside that class",
       {.run = one_slot, .work = {{Key::kPriorityClass, "high"}}},
       [](Scenario& s) {
         hold(s);
         s.queues.workload_priorities["default"] = 5;
       },
       {"create <slot> for 1 gangway.dev/runs at priority 10 of high", slot}},
      {"is raised while a protected step is under it",
       {.run = one_slot, .work = protect},
       [](Scenario& s) {
         s.slot().admitted();
         s.pod().enqueued().running();
       },
       {"protect <slot>"}},
      {"is lowered again afterwards",
       {.run = one_slot, .work = protect, .width = 2},
       [](Scenario& s) {
         s.slot().admitted()->priority = INT32_MAX;
         s.pod().ended(Progress::kSucceeded);
       },
       {"put <slot> back at priority 0"}},
  });
}

TEST_CASE("a reservation that cannot stand in for its steps") {
  const std::string fix = "use gangway.dev/admit: step or run for it";
  const auto claims = [](Template& work) { work.shape.claims_devices = true; };
  check_cases({
      {"is not asked for", {.run = kReserve, .edit_work = claims}, hold, {"end the hold"}},
      {"has its steps fail with the cause",
       {.run = kReserve, .edit_work = claims},
       [](Scenario& s) { s.pod(); },
       {"event CannotStart",
        "fail work-0: " +
            refusal_message("step work: step work has resourceClaims, whose devices a reservation cannot hold; " +
                            fix)}},
      {"pays for no pod that turns out to ask for a topology",
       {.run = kReserve},
       [](Scenario& s) {
         s.reservation(1).admitted();
         s.pod().traits().shape.wants_topology = true;
       },
       {"event CannotStart",
        "fail work-0: " +
            refusal_message("step work: it asks Kueue for a topology, which a reservation cannot hold; " + fix)}},
      {"is one in a topology-aware queue",
       {.run = kReserve},
       [](Scenario& s) {
         hold(s);
         s.queues.flavors["racked"].topology_aware = true;
         s.queues.cluster["all"].groups = {{{{"racked", {{"cpu", 8 * kOne}}}}}};
       },
       {"end the hold"}},
  });
}

TEST_CASE("a step whose reservation has been deleted is stopped, since its quota is free again") {
  Scenario s({.run = kReserve});
  s.pod().paid_by({.uid = "deleted"});
  const std::string stop =
      "stop work-0: Evicted by Kueue: the Workload of its reservation was deleted (gangway: queue again)";
  CHECK(std::ranges::count(s.lines(), stop) == 1);
}

TEST_CASE("a reservation's room") {
  const RunSpec steps{.run = kReserve};
  const std::string waits = "step work (1 gated): waiting for room in the reservation for the run";
  const auto on_flavor = [](Scenario& s, const Flavor& flavor) {
    s.queues.flavors["pool"] = flavor;
    AdmittedSet& set = s.reservation(1).admitted()->sets[0];
    set.flavors["cpu"] = "pool";
    set.set.shape.node_constraints = R"({"tolerations":[{"operator":"Exists"}]})";
  };
  const std::vector<std::string> renewed{"event ReservationTooSmall", "delete <reservation>",
                                         "step work (1 gated): larger than the reservation for the run, which is "
                                         "renewed when its running steps have ended"};
  check_cases({
      {"is counted in pods, where the queue does that",
       {.run = kReserve, .width = 3},
       [](Scenario& s) {
         s.queues.flavors["pool"];
         auto reservation = s.reservation(1).admitted();
         reservation->sets[0].set.shape.requests["cpu"] = 3 * kOne;
         reservation->sets[0].flavors = {{"cpu", "pool"}, {"pods", "pool"}};
         s.pod(0);
         s.pod(1);
       },
       {"pay for work-0", waits}},
      {"is not for a pod that does not tolerate its flavor", steps,
       [&](Scenario& s) {
         on_flavor(s, {.taints = {{"spot", "", "NoSchedule"}}});
         s.pod();
       },
       renewed},
      {"is not for a pod whose affinity wants other nodes", steps,
       [&](Scenario& s) {
         on_flavor(s, {.additions = {{{"pool", "a"}}}});
         s.pod().traits().shape.node_constraints =
             R"({"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":)"
             R"([{"matchExpressions":[{"key":"pool","operator":"NotIn","values":["a"]}]}]}}}})";
       },
       renewed},
      {"grows, and keeps its age, if its first pod is larger than the template",
       {.run = kReserve, .loops = 2},
       [](Scenario& s) {
         s.reservation(2).admitted();
         s.pod().traits().shape.requests["cpu"] += 100;
       },
       {"event ReservationTooSmall", "withdraw <reservation>"}},
      {"grows later only before a daemon starts",
       {.run = kReserve, .loops = 3, .edit_work = [](Template& work) { work.daemon = true; }},
       [](Scenario& s) {
         s.pod(0, 1).paid_by(*s.reservation(2).admitted()).ended(Progress::kSucceeded);
         s.pod(0, 2).traits().shape.requests["cpu"] += 100;
       },
       {"event ReservationTooSmall", "delete <reservation>"}},
  });
}

TEST_CASE("a reservation gives back") {
  const RunSpec steps{.run = kReserve, .width = 3};
  const auto one_has_ended = [](Scenario& s) {
    auto reservation = s.reservation(3).admitted();
    s.pod(0).paid_by(*reservation).ended(Progress::kSucceeded);
    s.pod(1).paid_by(*reservation);
    return reservation;
  };
  check_cases({
      {"what neither a running step nor one to come needs", steps, one_has_ended, {"reclaim 1 of main"}},
      {"more as it narrows further",
       steps,
       [&](Scenario& s) {
         AdmittedSet& set = one_has_ended(s)->sets[0];
         set.reclaimed = 1;
         set.set.count = 2;
         s.node(2).progress = Progress::kSkipped;
       },
       {"reclaim 2 of main"}},
      {"nothing that a retry needs",
       steps,
       [](Scenario& s) {
         s.pod(0).paid_by(*s.reservation(3).admitted()).failed_for_now();
         s.run.add(kRoot, {.progress = Progress::kSucceeded, .path = "/other"});
       },
       {}},
      {"nothing that a pod still occupies",
       steps,
       [](Scenario& s) {
         auto reservation = s.reservation(3).admitted();
         for (int index = 0; index < 3; ++index) s.pod(index).paid_by(*reservation);
         s.node(0).progress = Progress::kFailed;
       },
       {}},
      {"nothing while a loop's length is not known",
       steps,
       [&](Scenario& s) {
         one_has_ended(s);
         s.run[s.node().parent].open = true;
       },
       {}},
      {"nothing if the graph can run again",
       steps,
       [&](Scenario& s) {
         one_has_ended(s);
         s.run[s.run.find("/")].spec = std::make_shared<const Template>(Template{.repeats = true});
       },
       {}},
      {"nothing of what its author has declared",
       {.run = {{Key::kRequests, "{cpu: 3}"}}, .width = 3},
       one_has_ended,
       {}},
  });
}

}  // namespace
}  // namespace gangway::testing
