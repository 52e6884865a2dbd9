#include <fmt/format.h>

#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

std::string pod(std::string_view uid, std::string_view phase = "Pending", std::string_view group = "",
                std::string_view owner = "Workflow") {
  return fmt::format(
      R"({{apiVersion: v1, kind: Pod, status: {{phase: {}}}, metadata: {{name: p, namespace: team, uid: {},
      labels: {{workflows.argoproj.io/workflow: wf, kueue.x-k8s.io/managed: "true", kueue.x-k8s.io/pod-group-name: "{}"}},
      ownerReferences: [{{apiVersion: argoproj.io/v1alpha1, kind: {}, name: wf, uid: wf-uid, controller: true}}]}}}})",
      phase, uid, group, owner);
}

std::string workload(std::string_view name, std::string_view owner) {
  return fmt::format(
      "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {{name: {}, namespace: team, uid: w, "
      "ownerReferences: [{{uid: {}}}]}}}}",
      name, owner);
}

std::string library(int items) {
  return fmt::format(
      R"({{apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, metadata: {{name: library, namespace: team}},
      spec: {{templates: [{{name: main, steps: [[{{name: a, template: a, withSequence: {{count: {}}}}}]]}}, {{name: a, container: {{}}}}]}}}})",
      items);
}

TEST_CASE("a pod that takes another's name replaces it, and nothing is kept of what is gone") {
  Cache cache;
  load(cache, pod("first", "Running", "g"));
  CHECK(cache.count_group("team", "g").present == 1);
  load(cache, pod("second", "Failed", "g"));
  CHECK(cache.find_pod("first") == nullptr);
  CHECK(cache.count_group("team", "g").present == 0);
  CHECK(cache.snapshot(workflow_key()).pods.size() == 1);
  cache.forget(*find_source("v1", "Pod"), "team/p");
  CHECK(cache.run_keys().empty());
}

TEST_CASE("a Workload is outdated once a later pod has its pod's name") {
  struct Case {
    std::string what;
    // In the order in which the cache sees them: pods by their UIDs, and the Workload of pod `own`.
    std::vector<std::string> changes;
    int workload_age = 60;
    bool is_outdated = false;
  };
  const auto [what, changes, workload_age, is_outdated] = GENERATE(values<Case>({
      {"its pod is there", {"own", "workload"}},
      {"its pod comes late", {"workload", "own"}},
      {"its pod is gone, and has no successor", {"own", "workload", "deletion"}},
      {"its pod was made again", {"own", "workload", "deletion", "later"}, 60, true},
      {"the watch has missed the deletion", {"own", "workload", "later"}, 60, true},
      {"that happened before a restart", {"workload", "later"}, 60, true},
      {"the cache still has the pod before its own", {"earlier", "workload"}},
      {"it is too young to tell", {"workload", "later"}, 1},
  }));
  CAPTURE(what);
  const Time made{std::chrono::days(100)};
  const std::map<std::string, std::chrono::seconds> offsets{
      {"earlier", std::chrono::seconds(-1)}, {"own", {}}, {"later", {}}};
  Cache cache;
  for (const std::string& change : changes) {
    if (change == "deletion") {
      cache.forget(*find_source("v1", "Pod"), "team/p");
    } else if (change == "workload") {
      load(cache, fmt::format(R"({{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
          metadata: {{name: pod-p, namespace: team, uid: w, creationTimestamp: '{}', ownerReferences: [{{name: p, uid: own}}]}},
          spec: {{podSets: [{{template: {{spec: {{schedulingGates: [{{name: {}}}]}}}}}}]}}}})",
                              format_time(made), mark::kGate));
    } else {
      load(cache, fmt::format(R"({{apiVersion: v1, kind: Pod, metadata: {{name: p, namespace: team, uid: {},
          creationTimestamp: '{}', labels: {{workflows.argoproj.io/workflow: wf}},
          ownerReferences: [{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: wf, uid: wf-uid, controller: true}}]}}}})",
                              change, format_time(made + offsets.at(change))));
    }
  }
  const Time now = made + std::chrono::seconds(workload_age);
  CHECK(cache.outdated_workloads(now).size() == (is_outdated ? 1 : 0));
  cache.forget(*find_source("kueue.x-k8s.io/v1beta2", "Workload"), "team/pod-p");
  CHECK(cache.outdated_workloads(now).empty());
}

TEST_CASE("the pods of a run share their traits only where those are the same") {
  Cache cache;
  const auto load_pod = [&](std::string_view name, std::string_view tier) {
    load(cache, fmt::format(R"({{apiVersion: v1, kind: Pod, metadata: {{name: {0}, namespace: team, uid: {0},
      labels: {{workflows.argoproj.io/workflow: wf, tier: {1}}},
      ownerReferences: [{{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: wf, uid: wf-uid, controller: true}}]}}}})",
                            name, tier));
  };
  load_pod("a", "gold");
  load_pod("b", "gold");
  CHECK(cache.find_pod("a")->traits == cache.find_pod("b")->traits);
  load_pod("b", "tin");
  CHECK(cache.find_pod("a")->traits->labels.back().second == "gold");
  CHECK(cache.find_pod("b")->traits->labels.back().second == "tin");
}

TEST_CASE("a pod that loses its owner is still its run's, and one that never had it is nobody's") {
  Cache cache;
  load(cache, pod("stranger", "Pending", "", "JobSet"));
  CHECK(cache.run_keys().empty());
  load(cache, pod("orphan"));
  load(cache, pod("orphan", "Pending", "", "None"));
  CHECK(cache.snapshot(workflow_key()).pods.size() == 1);
}

TEST_CASE("Workloads find their run in either order, by name or by pod") {
  Cache cache;
  const bool pod_first = GENERATE(true, false);
  if (pod_first) load(cache, pod("one"));
  load(cache, workload("pod-p-12345", "one"));
  load(cache, workload(object_name("wf", "wf-uid", "gang"), "gone"));
  load(cache, workload("job-other", "other"));
  if (!pod_first) load(cache, pod("one"));
  CHECK(cache.snapshot(workflow_key()).workloads.size() == 2);
}

TEST_CASE("what Kueue charges a Workload is learnt for its namespace alone") {
  const auto [requests, asked] = GENERATE(table<std::string, Resources>({
      {"card: 1", {{"card", kOne}}},
      {"memory: 1", {{"memory", kOne}}},
      {"cpu: 0", {}},
  }));
  Cache cache;
  load(cache, R"(
    {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
     metadata: {name: w, namespace: team, uid: w, labels: {gangway.dev/role: reservation}},
     status: {conditions: [{type: QuotaReserved, status: 'False'}], resourceRequests: [{resources: {cpu: 1}}]},
     spec: {podSets: [{name: main, template: {spec: {containers: [{resources: {requests: {)" +
                  requests + "}}}]}}}]}}");
  CHECK(cache.queues().charge_for("team", asked) == Resources{{"cpu", kOne}});
  CHECK(cache.queues().charge_for("other", asked) == asked);
}

TEST_CASE("a run is read again when its template changes, and only then") {
  int notices = 0;
  Cache cache([&](const RunKey&) { ++notices; });
  load(cache, workflow("workflowTemplateRef: {name: library}"));
  CHECK(cache.find_run(workflow_key())->missing == std::vector<std::string>{"WorkflowTemplate library"});
  load(cache, library(3));
  load(cache, library(3));
  CHECK(notices == 2);
  cache.refresh(workflow_key());
  CHECK(cache.find_run(workflow_key())->find("/[0].a(2)") != kNoNode);
}

}  // namespace
}  // namespace gangway::test
