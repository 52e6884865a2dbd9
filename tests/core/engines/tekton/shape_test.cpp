// The pods that Tekton is expected to make, and whether all of them are foreseen.

#include <array>

#include "core/claims/expected.h"
#include "tests/catch.h"
#include "tests/core/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

Template lone_task(std::string_view spec) {
  return *Shelf().read(fmt::format("{{kind: TaskRun, spec: {{{}}}}}", spec))[1].spec;
}

TEST_CASE("a namespace's default is divided among the steps, and given whole to the other containers") {
  struct Row {
    std::string spec;
    std::string requests;
    Amount min = 0;
  };
  const Row row = GENERATE(values<Row>({
      {"taskSpec: {steps: [{name: a}, {name: b}]}", "1 cpu"},
      {"taskSpec: {steps: [{name: a}, {name: b}, {name: c}], sidecars: [{name: s}]}", "1999m cpu"},
      {"taskSpec: {steps: [{name: a}, {name: b}]}", "1600m cpu", 800},
      {"taskSpec: {steps: [{name: a}, {name: b, computeResources: {requests: {cpu: 2}}}]}", "2500m cpu"},
      {"taskSpec: {steps: [{name: a, computeResources: {requests: {cpu: 0}}}, {name: b, computeResources: {requests: "
       "{cpu: 2}}}]}",
       "2500m cpu"},
      {"taskSpec: {steps: [{name: a, computeResources: {limits: {cpu: 4}}}]}", "1 cpu"},
      {"taskSpec: {steps: [{name: a, computeResources: {requests: {cpu: 100m}}}]}", "1 cpu"},
      {"taskSpec: {steps: [{name: a}], sidecars: [{name: s, computeResources: {requests: {cpu: 0}}}]}", "1 cpu"},
      {"taskSpec: {steps: [{name: a}, {name: b}]}, computeResources: {limits: {cpu: 3}}", "3 cpu"},
      {"taskSpec: {steps: [{name: a, resources: {requests: {cpu: 2}}}, {name: b}]}, stepOverrides: [{name: b, "
       "resources: {requests: {cpu: 3}}}]",
       "5 cpu"},
  }));
  CAPTURE(row.spec, row.min);
  const Config config;
  const Namespace ns;
  LimitRange limits{.default_requests = {{"cpu", kOne}}};
  if (row.min > 0) limits.container.min = {{"cpu", row.min}};
  CHECK(describe(expected_shape(lone_task(row.spec), {config, ns, limits}).requests) == row.requests);
}

TEST_CASE("a device that is divided among steps is a fault") {
  const std::string whole = "computeResources: {requests: {x.io/gpu: 2}, limits: {x.io/gpu: 2}}, ";
  CHECK(lone_task(whole + "taskSpec: {steps: [{name: a}, {name: b}]}").fault.value_or(Finding()).code ==
        "device-divided");
  CHECK(!lone_task(whole + "taskSpec: {steps: [{name: a}]}").fault);
}

TEST_CASE("each field of a pod template comes from the nearest level, with the task's parameters filled in") {
  const Run run = Shelf().run(R"yaml(
    taskRunTemplate: {podTemplate: {nodeSelector: {pool: '$(params.p)'}, tolerations: [{key: all}], priorityClassName: low}},
    taskRunSpecs: [{pipelineTaskName: own, podTemplate: {nodeSelector: {pool: mine}, priorityClassName: high}}],
    pipelineSpec: {tasks: [
      {name: own, taskSpec: {}},
      {name: each, taskSpec: {}, matrix: {params: [{name: p, value: [a, b]}]}},
      {name: late, taskSpec: {}, params: [{name: p, value: '$(tasks.own.results.r)'}]}]})yaml");
  const auto in_pool = [](std::string_view pool) {
    return fmt::format(R"({{"nodeSelector":{{"pool":"{}"}},"tolerations":[{{"key":"all"}}]}})", pool);
  };
  CHECK(at(run, "/own").spec->shape.node_constraints == in_pool("mine"));
  CHECK(at(run, "/own").spec->pod_priority_class == "high");
  CHECK(at(run, "/each(0)").spec->shape.node_constraints == in_pool("a"));
  CHECK(at(run, "/each(1)").spec->shape.node_constraints == in_pool("b"));
  CHECK(at(run, "/each(1)").spec->pod_priority_class == "low");
  CHECK(at(run, "/late").spec->shape.node_constraints == R"({"tolerations":[{"key":"all"}]})");
  CHECK(is_foreseen(run, std::array{run.find("/own"), run.find("/each")}));
  CHECK(!is_foreseen(run, std::array{run.find("/late")}));
}

TEST_CASE("a topology request reaches the pod from each place whose annotations Tekton passes on") {
  const std::string topology = "annotations: {kueue.x-k8s.io/podset-preferred-topology: rack}";
  Shelf shelf;
  shelf.put("{kind: Task, metadata: {name: near, " + topology + "}, spec: {}}");
  shelf.put("{kind: Pipeline, metadata: {name: near, " + topology + "}, spec: {tasks: [{name: a, taskSpec: {}}]}}");
  const auto wants = [](const Run& run) { return at(run, "/a").spec->shape.wants_topology; };
  const std::string plain = "pipelineSpec: {tasks: [{name: a, taskSpec: {}}]}";
  CHECK(!wants(shelf.run(plain)));
  CHECK(wants(shelf.run(plain, "", topology)));
  CHECK(wants(shelf.run(plain + ", taskRunSpecs: [{pipelineTaskName: a, metadata: {" + topology + "}}]")));
  CHECK(wants(shelf.run("pipelineRef: {name: near}")));
  CHECK(wants(shelf.tasks("{name: a, taskSpec: {metadata: {" + topology + "}}}")));
  CHECK(wants(shelf.tasks("{name: a, taskRef: {name: near}}")));
}

TEST_CASE("a task follows the affinity assistant if it uses a claimed volume") {
  const auto [task, follows] = GENERATE(table<std::string, bool>({
      {"taskSpec: {}", false},
      {"taskSpec: {}, workspaces: [{name: w, workspace: claimed}]", true},
      {"taskSpec: {}, workspaces: [{name: made}]", true},
      {"taskSpec: {steps: [{script: 'ls $(workspaces.claimed.path)'}]}", true},
      {"taskSpec: {steps: [{script: 'ls $(workspaces.claimed.path)'}]}, workspaces: [{name: claimed, workspace: "
       "scratch}]",
       false},
  }));
  CAPTURE(task);
  const Run run = Shelf().run(
      "workspaces: [{name: claimed, persistentVolumeClaim: {}}, {name: made, volumeClaimTemplate: {}}, "
      "{name: scratch, emptyDir: {}}], pipelineSpec: {tasks: [{name: a, " +
      task + "}]}");
  CHECK(at(run, "/a").spec->follows_helper == follows);
}

TEST_CASE("a pipeline is foreseen only if all that is to come is known") {
  Shelf shelf;
  shelf.put("{kind: Task, metadata: {name: build}, spec: {steps: [{computeResources: {requests: {cpu: 4}}}]}}");
  const std::string by_cluster = "taskRef: {resolver: cluster, params: [{name: name, value: build}";
  const auto [task, foreseen] = GENERATE_COPY(table<std::string, bool>({
      {"taskRef: {name: build}", true},
      {by_cluster + ", {name: namespace, value: ci}]}", true},
      {by_cluster + "]}", false},
      {"taskRef: {resolver: git}", false},
      {"taskRef: {name: lost}", false},
      {"taskRef: {apiVersion: x/v1, kind: X}", false},
      {"pipelineSpec: {}", false},
      {"taskRef: {name: build}, matrix: {params: [{name: p, value: '$(params.unknown[*])'}]}", false},
  }));
  CAPTURE(task);
  const Run run = shelf.tasks("{name: a, " + task + "}");
  CHECK(is_foreseen(run, std::array{kRoot}) == foreseen);
  if (foreseen) CHECK(describe(at(run, "/a").spec->shape.requests) == "4 cpu");
  CHECK(!is_foreseen(shelf.run("pipelineRef: {resolver: git}"), std::array{kRoot}));
}

TEST_CASE("a PipelineRun that has made a TaskRun cannot be held again") {
  Shelf shelf;
  CHECK(shelf.tasks("{name: a, taskSpec: {}}").can_hold);
  shelf.put_part("a", "run-a", "spec: {}");
  CHECK(!shelf.tasks("{name: a, taskSpec: {}}").can_hold);
}

}  // namespace
}  // namespace gangway::tekton
