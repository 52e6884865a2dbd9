#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("the reason comes from the Workload and the pod") {
  const auto hindered = [](Hindrance::Kind kind, const std::string& detail) {
    return [=](Scenario& s) {
      s.pod().enqueued().ungated()->hindrance = std::make_shared<const Hindrance>(Hindrance{kind, detail});
    };
  };
  const auto with_scratch = [](Scenario& s) {
    auto pod = s.pod().enqueued();
    pod.traits().shape.requests["scratch"] = kOne;
    return s.workload_of(pod);
  };
  const std::string says = "step work (1 gated): ";
  check_cases({
      {"another's gate",
       {},
       hindered(Hindrance::Kind::kGate, "a/b"),
       {says + "waits for the scheduling gate a/b, which is not Gangway's"}},
      {"no node",
       {},
       hindered(Hindrance::Kind::kUnschedulable, "0/1 nodes"),
       {says + "no node fits it; the scheduler says: 0/1 nodes"}},
      {"a container",
       {},
       hindered(Hindrance::Kind::kContainer, "container main cannot start"),
       {says + "container main cannot start"}},
      {"a pod that has only just been ungated does not wait",
       {},
       [](Scenario& s) { s.pod().enqueued().ungated(); },
       {}},
      {"one that gives no cause",
       {},
       [](Scenario& s) {
         s.pod().enqueued().ungated()->on_node = true;
         s.now += 1min;
       },
       {says + "has a node, but has not started, and the cause is unknown; see the pod's Events"}},
      {"no Workload",
       {},
       [](Scenario& s) {
         s.pod().enqueued();
         s.now += 10s;
       },
       {says + "Kueue has made no Workload for it; see the pod's Events, and run `gangway doctor`"}},
      {"Kueue has its time from the enqueuing",
       {},
       [](Scenario& s) {
         s.now += 10s;
         s.pod().enqueued()->enqueued_at = s.now;
       },
       {says + "waiting for 1 cpu in queue default"}},
      {"Kueue's gate",
       {},
       [](Scenario& s) {
         s.workload_of(s.pod().enqueued()).admitted();
         s.now += 10s;
       },
       {says + "is admitted to queue default, but Kueue has not removed its own gate; see Kueue's log"}},
      {"no flavor",
       {},
       [](Scenario& s) {
         auto workload = s.workload_of(s.pod().enqueued());
         workload->unfit = true;
         workload->pending = "untolerated taint";
       },
       {says + "queue default cannot admit it; Kueue says: untolerated taint"}},
      {"unless the queue has a flavor for it by now",
       {},
       [](Scenario& s) {
         auto workload = s.workload_of(s.pod().enqueued());
         workload->unfit = workload->has_no_flavor = true;
         s.queues.cluster["all"].groups = {{{{"plain", {{"cpu", kOne}}}}}};
       },
       {says + "waiting for 1 cpu in queue default"}},
      {"a resource without quota", {}, with_scratch, {says + "needs 1 scratch; queue default has no quota for it"}},
      {"unless Kueue ignores it",
       {},
       [&](Scenario& s) {
         with_scratch(s)->charged = Resources{{"cpu", kOne}};
       },
       {says + "waiting for 1 cpu in queue default"}},
      {"or the config says that it does",
       {},
       [&](Scenario& s) {
         with_scratch(s);
         s.config.uncounted_resources = {"scr"};
       },
       {says + "waiting for 1 cpu in queue default"}},
      {"a slot among the queue's pods",
       {.run = {{Key::kAdmit, "run"}}},
       [](Scenario& s) {
         s.queues.cluster["all"].most["pods"] = kOne;
         s.slot().admitted();
         s.workload_of(s.pod().enqueued());
       },
       {says + "waiting for 1 cpu in queue default; each slot takes one of that queue's pods, so give slots a "
               "gangway.dev/slot-queue"}},
  });
}

TEST_CASE("half-made gangs in a ResourceQuota") {
  const RunSpec gang{.work = {{Key::kGang, "true"}}, .width = 3};
  const auto two_of_three = [](Scenario& s, int limit) {
    s.pod(0);
    s.pod(1);
    s.node(2).progress = Progress::kPending;
    s.node(2).instance = "work-2";
    s.node(2).message =
        "pods \"work-2\" is forbidden: exceeded quota: cap, requested: pods=1, used: pods=4, limited: pods=" +
        std::to_string(limit);
  };
  const auto waits = [](int limit) {
    return std::vector<std::string>{"step work (0 gated): its pod cannot be created: ResourceQuota cap allows " +
                                        std::to_string(limit) + " pods, and gated pods count too",
                                    "gang work (2 gated): waiting for the rest of its members"};
  };
  const auto fails = [&](int limit, const std::string& why) {
    std::vector<std::string> lines{"event CannotStart", "fail work-0: " + refusal_message(why),
                                   "fail work-1: " + refusal_message(why)};
    for (const auto& line : waits(limit)) lines.push_back(line);
    return lines;
  };
  check_cases({
      {"one that fits alone waits, and the quota is named", gang, [&](Scenario& s) { two_of_three(s, 4); }, waits(4)},
      {"one that is too wide fails", gang, [&](Scenario& s) { two_of_three(s, 2); },
       fails(2,
             "gang work is wider than ResourceQuota cap, with a limit of 2 pods, allows; raise the limit or set "
             "gangway.dev/gang-min")},
  });

  Scenario s(gang);
  two_of_three(s, 6);
  s.pods_in_namespace = 4;
  const auto limits_awaited = [&] {
    std::vector<Amount> limits;
    for (const circles::Awaited& each : plan(s.snapshot(), s.now).report.stall.awaited) {
      if (const auto* permits = std::get_if<circles::Permits>(&each.what)) limits.push_back(permits->limit);
    }
    return limits;
  };
  CHECK(limits_awaited() == std::vector<Amount>{6 * kOne});
  // Pods that are no steps hold the rest. After a while, it also waits for any step in the namespace to end.
  s.now += 5min;
  CHECK(limits_awaited() == std::vector<Amount>{6 * kOne, 4});
}

}  // namespace
}  // namespace gangway::testing
