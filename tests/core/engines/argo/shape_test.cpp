// The pods that a Workflow is expected to make, and whether all of them are foreseen.

#include <fmt/format.h>

#include <array>

#include "core/claims/expected.h"
#include "core/engines/argo/argo.h"
#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

Run read_templates(std::string_view templates, std::string_view spec = "", std::string_view status = "") {
  Run run;
  for_each_object(workflow(fmt::format("arguments: {{parameters: [{{name: pool, value: a}}, {{name: late, valueFrom: "
                                       "{{configMapKeyRef: {{}}}}}}]}}, templates: [{}], {}",
                                       templates, spec),
                           "", status),
                  [&](JsonView object) { run = argo::engine().read_run(object, Cache()); });
  return run;
}

// `body` and `spec` are the insides of flow maps.
Template only_step(std::string_view body, std::string_view spec = "") {
  const Run run = read_templates(fmt::format("{{name: main, {}}}", body), spec);
  return *run[run.find("/")].spec;
}

TEST_CASE("each container gets the namespace's default, or the executor's requests") {
  struct Row {
    std::string body;
    std::string requests;
    Amount executor = 0;
  };
  const std::string one = "container: {resources: {requests: {cpu: 1}}}";
  const Row row = GENERATE_COPY(values<Row>({
      {"container: {}", "200m cpu"},
      {one, "1100m cpu"},
      {one, "1010m cpu", 10},
      {"script: {resources: {limits: {cpu: 2}}}", "2100m cpu"},
      {"container: {resources: {requests: {cpu: 0}, limits: {cpu: 2}}}", "100m cpu"},
      {"resource: {}", "100m cpu"},
      {"resource: {}", "10m cpu", 10},
      {"resource: {}, archiveLocation: {archiveLogs: true}", "200m cpu"},
      {"container: {}, podResources: {limits: {cpu: 3}}", "3 cpu"},
      {"data: {}", "100m cpu"},
      {"containerSet: {containers: [{name: a}, {name: b}]}, sidecars: [{name: s}]", "400m cpu"},
      {one + ", initContainers: [{name: i, resources: {requests: {cpu: 3}}}]", "3 cpu"},
      {one + ", initContainers: [{name: i, restartPolicy: Always}]", "1200m cpu"},
      {one + ", podSpecPatch: '{containers: [{name: wait, resources: {requests: {cpu: 50m}}}]}'", "1050m cpu", 10},
      {one + ", podSpecPatch: '{containers: [{name: wait, resources: {limits: {cpu: 50m}}}]}'", "1010m cpu", 10},
      {one + ", podSpecPatch: '{initContainers: [{name: init, resources: {requests: {cpu: 2}}}]}'", "2 cpu"},
      {one + ", podSpecPatch: '{containers: [{name: main, resources: {requests: {cpu: null}}}]}'", "200m cpu"},
      {one + ", sidecars: [{name: s}], podSpecPatch: '{containers: [{name: s, $patch: delete}]}'", "1100m cpu"},
      {one + ", podSpecPatch: '{resources: {requests: {cpu: 4}}}'", "4 cpu"},
      {one + ", podResources: {requests: {cpu: 8}, limits: {memory: 1Gi}}", "8 cpu, 1Gi memory"},
  }));
  CAPTURE(row.body, row.executor);
  Config config;
  if (row.executor > 0) config.executor_requests = {{"cpu", row.executor}};
  const Namespace ns;
  const LimitRange limits{.default_requests = {{"cpu", 100}}};
  CHECK(describe(expected_shape(only_step(row.body), {config, ns, limits}).requests) == row.requests);
}

TEST_CASE("node constraints are those that the pod will have") {
  struct Row {
    std::string body;
    std::string spec;
    std::string constraints;
    bool open = false;
  };
  const Row row = GENERATE(values<Row>({
      {"nodeSelector: {pool: '{{workflow.parameters.pool}}'}", "", R"({"nodeSelector":{"pool":"a"}})"},
      {"", "nodeSelector: {'{{workflow.parameters.pool}}': b}", R"({"nodeSelector":{"a":"b"}})"},
      {"nodeSelector: {os: linux, pool: '{{workflow.parameters.late}}'}", "", R"({"nodeSelector":{"os":"linux"}})",
       true},
      {"tolerations: [{key: '{{=f()}}'}]", "", "", true},
      {"affinity: {nodeAffinity: {x: ['{{workflow.parameters.late}}']}}", "", "", true},
      {"nodeSelector: {b: '2'}", "nodeSelector: {a: '1'}", R"({"nodeSelector":{"b":"2"}})"},
      {"nodeSelector: {b: '2'}", "templateDefaults: {nodeSelector: {a: '1'}}", R"({"nodeSelector":{"a":"1","b":"2"}})"},
      {"tolerations: [{key: b, value: ''}]",
       "templateDefaults: {tolerations: [{key: a}, {key: b, effect: NoSchedule}]}",
       R"({"tolerations":[{"effect":"NoSchedule","key":"b"},{"key":"a"}]})"},
      {"nodeSelector: {a: '1', b: '1'}, podSpecPatch: '{nodeSelector: {b: null, c: \"{{workflow.parameters.pool}}\"}}'",
       "", R"({"nodeSelector":{"a":"1","c":"a"}})"},
      {"tolerations: [{key: a}]", "podSpecPatch: '{tolerations: [{key: b}]}'", R"({"tolerations":[{"key":"b"}]})"},
      {"podSpecPatch: '{tolerations: {{workflow.parameters.late}}, nodeSelector: {a: b}}'", "",
       R"({"nodeSelector":{"a":"b"}})", true},
  }));
  CAPTURE(row.body, row.spec);
  const Template step = only_step("container: {}, " + row.body, row.spec);
  CHECK(step.shape.node_constraints == row.constraints);
  CHECK(step.constraints_are_open == row.open);
  CHECK(!step.requests_are_open);
}

TEST_CASE("the items of a loop get their own node constraints, also from the caller") {
  const Run run = read_templates(R"(
    {name: main, nodeSelector: {pool: '{{inputs.parameters.p}}'},
     steps: [[{name: s, template: work, withItems: [a, b], arguments: {parameters: [{name: p, value: '{{item}}'}]}}]]},
    {name: work, inputs: {parameters: [{name: p}]}, container: {}})");
  CHECK(run[run.find("/[0].s(0)")].spec->shape.node_constraints == R"({"nodeSelector":{"pool":"a"}})");
  CHECK(run[run.find("/[0].s(1)")].spec->shape.node_constraints == R"({"nodeSelector":{"pool":"b"}})");
}

TEST_CASE("a podSpecPatch keeps what is known of it") {
  const auto [patch, requests, open] = GENERATE(table<std::string, std::string, bool>({
      {R"({"containers": [{"name": "main", "resources": {"limits": {"x.io/gpu": "1", "memory": "{{workflow.parameters.late}}"}}}]})",
       "1 cpu, 1 x.io/gpu", true},
      {"{containers: [{name: main, image: {{workflow.parameters.late}}, resources: {requests: {cpu: 2}}}]}", "2 cpu",
       false},
      {R"({containers: [{name: main, resources: {limits: {"{{workflow.parameters.late}}": 1}}}]})", "1 cpu", true},
      {"{containers: {{workflow.parameters.late}}}", "1 cpu", true},
      {"{{workflow.parameters.late}}", "1 cpu", true},
      {"{containers: [ {{workflow.parameters.late}}", "1 cpu", true},
  }));
  CAPTURE(patch);
  const Template step =
      only_step(fmt::format("container: {{resources: {{requests: {{cpu: 1}}}}}}, podSpecPatch: '{}'", patch));
  CHECK(describe(step.shape.requests) == requests);
  CHECK(step.requests_are_open == open);
  CHECK(!step.fault);
}

TEST_CASE("priority, claims, topology and timeouts come from wherever Argo takes them") {
  const std::string run_wide = "podPriorityClassName: '{{workflow.parameters.pool}}'";
  CHECK(only_step("container: {}", run_wide).pod_priority_class == "a");
  CHECK(only_step("container: {}, priorityClassName: own", run_wide).pod_priority_class == "own");
  CHECK(only_step("container: {}, priorityClassName: own", "podSpecPatch: '{priorityClassName: patched}'")
            .pod_priority_class == "patched");
  const Template late = only_step("container: {}, priorityClassName: '{{workflow.parameters.late}}'");
  CHECK((late.pod_priority_class.empty() && late.constraints_are_open));

  CHECK(only_step("container: {}").shape == Shape());
  CHECK(only_step("container: {}, podSpecPatch: '{resourceClaims: [{name: gpu}]}'").shape.claims_devices);
  const std::string topology = "{annotations: {kueue.x-k8s.io/podset-required-topology: rack}}";
  CHECK(only_step("container: {}, metadata: " + topology).shape.wants_topology);
  CHECK(only_step("container: {}", "podMetadata: " + topology).shape.wants_topology);
  CHECK(only_step("container: {}", "templateDefaults: {metadata: " + topology + "}").shape.wants_topology);
  CHECK(only_step("container: {}, timeout: 1h, pendingTimeout: 5m").timeout == std::chrono::minutes(5));
}

TEST_CASE("a graph repeats if it has a retryStrategy from anywhere") {
  CHECK(!only_step("steps: []").repeats);
  CHECK(!only_step("container: {}, retryStrategy: {}").repeats);
  CHECK(only_step("steps: [], retryStrategy: {}").repeats);
  CHECK(only_step("dag: {}", "retryStrategy: {}").repeats);
  CHECK(only_step("steps: []", "templateDefaults: {retryStrategy: {}}").repeats);
}

TEST_CASE("a run is foreseen only if all that is to come is known") {
  struct Row {
    std::string call;
    bool foreseen;
    std::string status;
    std::string spec;
  };
  const std::string ended = "nodes: {a: {name: 'wf[0].a', type: Pod, phase: Succeeded}}";
  const Row row = GENERATE_COPY(values<Row>({
      {"template: plain, withItems: [1, 2], when: 'a == b'", true},
      {"template: web", true},
      {"template: plain, withParam: '{{workflow.parameters.late}}'", false},
      {"template: plain, withSequence: {count: '60000'}", false},
      {"template: main", false},
      {"template: lost", false},
      {"template: '{{workflow.parameters.late}}'", false},
      {"templateRef: {name: lost, template: x}", false},
      {"template: plain, onExit: lost", false},
      {"template: late", false},
      {"template: roaming", false},
      {"template: plain", false, "offloadNodeStatusVersion: v"},
      {"template: late", true, ended},
      {"template: late", false, ended, "templateDefaults: {retryStrategy: {}}"},
  }));
  CAPTURE(row.call, row.status, row.spec);
  const Run run = read_templates("{name: main, steps: [[{name: a, " + row.call + R"(}]]},
    {name: plain, container: {}}, {name: web, http: {}},
    {name: late, container: {}, podSpecPatch: '{{workflow.parameters.late}}'},
    {name: roaming, container: {}, nodeSelector: {pool: '{{workflow.parameters.late}}'}})",
                                 row.spec, row.status);
  CHECK(is_foreseen(run, std::array{kRoot}) == row.foreseen);
}

}  // namespace
}  // namespace gangway::test
