#include "core/advice/advise.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/yaml.h"
#include "core/cache/cache.h"
#include "core/engines/engines.h"
#include "tests/catch.h"

namespace gangway {
namespace {

// Each member is YAML that is put into one workflow: `main` calls `worker`.
struct Manifest {
  std::string kind = "Workflow";
  std::string run;
  std::string spec;
  std::string main = "steps: [[{name: train, template: worker, withSequence: {count: '4'}}]]";
  std::string settings = "gangway.dev/gang: 'true'";
  std::string worker;
  std::string others;
  std::string config;
  std::string queue;
  std::string cpu = "8";
  std::optional<std::size_t> pod_sets = 8;
  bool in_plan = false;
  std::string usual_queue = "main";
};

std::string then(const std::string& text) { return text.empty() ? "" : ", " + text; }

Advice advice_on(const Manifest& m) {
  const auto cluster = fmt::format(R"(
{{apiVersion: v1, kind: Namespace, metadata: {{name: a, labels: {{kueue.x-k8s.io/queue-name: '{}'}}}}}}
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {{name: elsewhere}},
  spec: {{controllerName: kueue.x-k8s.io/multikueue}}}}
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {{name: main, namespace: a}}, spec: {{clusterQueue: q}}}}
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {{name: high}}, value: 1}}
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {{name: child}}, spec: {{parentName: all,
  resourceGroups: [{{flavors: [{{resources: [{{name: cpu, nominalQuota: 1}}]}}]}}]}}}}
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {{name: lender}}, spec: {{cohortName: all,
  resourceGroups: [{{flavors: [{{resources: [{{name: cpu, nominalQuota: 1}}]}}]}}]}}}}
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {{name: q}}, spec: {{resourceGroups: [{{flavors: [
  {{resources: [{{name: cpu, nominalQuota: {}}}, {{name: gangway.dev/runs, nominalQuota: 1}}]}}]}}]{}}}}}
---
{{apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, metadata: {{name: library, namespace: a}},
  spec: {{templates: [{{name: shared, container: {{}}}},
    {{name: narrow, parallelism: 3, inputs: {{parameters: [{{name: count}}]}},
      metadata: {{labels: {{gangway.dev/gang: 'true'}}}},
      steps: [[{{name: s, template: shared, withSequence: {{count: '{{{{inputs.parameters.count}}}}'}}}}]]}}]}}}})",
                                   m.usual_queue, m.cpu, then(m.queue));
  Cache cache;
  cache.configure(parse_config(m.config, "config"));
  cache.set_schedulers({{Placement::kVolcano, "v1beta1"}});
  cache.set_most_pod_sets(m.pod_sets);
  JsonParser parser;
  for (const auto& document : read_yaml(cluster)) {
    const JsonView object = parser.parse(document.json);
    cache.apply(*find_source(object["apiVersion"].str(), object["kind"].str()), object);
  }
  auto spec = fmt::format(R"({{entrypoint: main{}, templates: [{{name: main, {}}},
    {{name: worker, metadata: {{annotations: {{{}}}}}, container: {{resources: {{requests: {{cpu: 1}}}}}}{}}}{}]}})",
                          then(m.spec), m.main, m.settings, then(m.worker), then(m.others));
  if (m.kind == "CronWorkflow") spec = "{workflowSpec: " + spec + "}";
  const auto text = fmt::format(
      "{{apiVersion: argoproj.io/v1alpha1, kind: {}, metadata: {{name: w, namespace: a, annotations: {{{}}}}}, spec: "
      "{}}}",
      m.kind, m.run, spec);
  const auto kind = *find_kind("argoproj.io", m.kind);
  return advise(parser.parse(read_yaml(text).at(0).json), *kind.engine, kind.api,
                {cache.site("a"), cache, cache.queues(), true, m.in_plan});
}

std::string findings_on(const Manifest& manifest) {
  std::vector<std::string> lines;
  for (const Finding& finding : advice_on(manifest).findings) {
    CHECK(!finding.fix.empty());
    lines.push_back(fmt::format("{} {} {}", severity_name(finding.severity), finding.code, finding.path));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string gang(const std::string& more) { return "gangway.dev/gang: 'true', " + more; }
std::string at_worker(const std::string& key) { return " spec.templates[1].metadata.annotations[" + key + "]"; }
std::string loop(const std::string& how) { return "steps: [[{name: train, template: worker, " + how + "}]]"; }

struct Case {
  std::string name;
  std::string finding;
  Manifest provokes;
  Manifest twin;
};

void run_cases(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    DYNAMIC_SECTION(each.name) {
      CHECK(findings_on(each.provokes) == each.finding);
      CHECK(findings_on(each.twin).empty());
    }
  }
}

const std::string kParameter = "arguments: {parameters: [{name: p, value: ";
const std::string kByItem =
    "inputs: {parameters: [{name: i}]}, podSpecPatch: '{containers: [{name: main, resources: "
    "{requests: {cpu: \"{{inputs.parameters.i}}m\"}}}]}'";
const std::string kPassItem = "arguments: {parameters: [{name: i, value: '{{item}}'}]}, ";

std::string shapes(int count) {
  return loop(fmt::format("{}withSequence: {{start: '1', count: '{}'}}", kPassItem, count));
}

TEST_CASE("keys and values") {
  run_cases({
      {"a bad value",
       "error bad-value" + at_worker("gangway.dev/gang"),
       {.settings = "gangway.dev/gang: yes please"},
       {}},
      {"a switch without quotes",
       "error not-a-string" + at_worker("gangway.dev/gang"),
       {.settings = "gangway.dev/gang: true"},
       {}},
      {"a number without quotes, under any key",
       "error not-a-string" + at_worker("team"),
       {.settings = gang("team: 7")},
       {.settings = gang("team: '7', empty: null")}},
      {"a key of Kueue's that is cut short",
       "warning unknown-key metadata.annotations[kueue.x-k8s.io/queue]",
       {.run = "kueue.x-k8s.io/queue: main"},
       {.run = "kueue: main, example.com/queue: main"}},
      {"a variable is no bad value",
       "error bad-value" + at_worker("gangway.dev/gang-min"),
       {.settings = gang("gangway.dev/gang-min: '{x}'")},
       {.settings = gang("gangway.dev/gang-min: '{{steps.x.outputs.result}}'")}},
      {"a parameter with a bad value",
       "error bad-value" + at_worker("gangway.dev/gang-min"),
       {.spec = kParameter + "many}]}", .settings = gang("gangway.dev/gang-min: '{{workflow.parameters.p}}'")},
       {.spec = kParameter + "2}]}", .settings = gang("gangway.dev/gang-min: '{{workflow.parameters.p}}'")}},
      {"a setting that needs permission",
       "error not-allowed metadata.annotations[gangway.dev/keep-place]",
       {.run = "gangway.dev/keep-place: 'true'"},
       {.run = "gangway.dev/keep-place: 'true'", .config = "allow: [keep-place]"}},
      {"an unknown key",
       "warning unknown-key metadata.annotations[gangway.dev/colour]",
       {.run = "gangway.dev/colour: red"},
       {.run = "gangway.dev/waiting: copied, example.com/gang: 'true'"}},
      {"strict",
       "error unknown-key metadata.annotations[gangway.dev/colour]",
       {.run = "gangway.dev/colour: red", .config = "strict: true"},
       {.config = "strict: true"}},
  });
}

TEST_CASE("a misspelt key gets a suggestion") {
  const auto [written, meant] = GENERATE(table<std::string, std::string>({
      {"gangway.dev/gnag", "gangway.dev/gang"},
      {"gangway.dev/gang_size", "gangway.dev/gang-size"},
      {"gangway.io/admit", "gangway.dev/admit"},
      {"gangwy.dev/gang", "gangway.dev/gang"},
      {"gangway.dev/queue", "kueue.x-k8s.io/queue-name"},
      {"kueue.x-k8s.io/queuename", "kueue.x-k8s.io/queue-name"},
  }));
  CHECK(advice_on({.run = written + ": x"}).findings.at(0).fix == "did you mean " + meant + "?");
}

TEST_CASE("gangs") {
  const std::string leader = "{name: leader, daemon: true, container: {}}";
  const std::string led = "steps: [[{name: l, template: leader}], [{name: t, template: worker, withItems: [1, 2]}]]";
  const std::string expression = "withParam: '{{=toJson(filter(x, # > 1))}}'";
  const std::string queue_by_item = gang("kueue.x-k8s.io/queue-name: '{{inputs.parameters.i}}'");
  run_cases({
      {"gang-size against the loop",
       "error gang-size-wrong" + at_worker("gangway.dev/gang-size"),
       {.settings = gang("gangway.dev/gang-size: '3'")},
       {.main = loop("withItems: [1, 2, 3, 4], when: '{{item}} > 1'"), .settings = gang("gangway.dev/gang-size: '3'")}},
      {"gang-min above the size",
       "note gang-min-too-large" + at_worker("gangway.dev/gang-min"),
       {.settings = gang("gangway.dev/gang-min: '5'")},
       {.settings = gang("gangway.dev/gang-min: '4'")}},
      {"a rendezvous with nobody",
       "error rendezvous-without-gang" + at_worker("gangway.dev/rendezvous"),
       {.settings = "gangway.dev/rendezvous: torch"},
       {.settings = gang("gangway.dev/rendezvous: torch")}},
      {"a run's rendezvous that reaches no gang",
       "error rendezvous-without-gang metadata.annotations[gangway.dev/rendezvous]",
       {.run = "gangway.dev/rendezvous: env", .settings = ""},
       {.run = "gangway.dev/rendezvous: env", .settings = gang("")}},
      {"a rendezvous that the administrator has turned off",
       "error not-allowed" + at_worker("gangway.dev/rendezvous"),
       {.settings = gang("gangway.dev/rendezvous: env"), .config = "rendezvous: false"},
       {.settings = gang("gangway.dev/rendezvous: none"), .config = "rendezvous: false"}},
      {"steps of a reservation that disagree",
       "error members-disagree" + at_worker("kueue.x-k8s.io/queue-name"),
       {.run = "gangway.dev/admit: reserve",
        .main = loop(kPassItem + "withItems: [main, other]"),
        .settings = "kueue.x-k8s.io/queue-name: '{{inputs.parameters.i}}'",
        .worker = "inputs: {parameters: [{name: i}]}"},
       {.run = "gangway.dev/admit: reserve", .settings = ""}},
      {"members that disagree",
       "error members-disagree" + at_worker("kueue.x-k8s.io/queue-name"),
       {.main = loop(kPassItem + "withItems: [main, other]"),
        .settings = queue_by_item,
        .worker = "inputs: {parameters: [{name: i}]}"},
       {.main = loop(kPassItem + "withItems: [main, main]"),
        .settings = queue_by_item,
        .worker = "inputs: {parameters: [{name: i}]}"}},
      {"too many shapes",
       "error too-many-shapes spec.templates[1]",
       {.main = shapes(9), .worker = kByItem},
       {.main = shapes(8), .worker = kByItem}},
      {"too many shapes for a later Kueue",
       "error too-many-shapes spec.templates[1]",
       {.main = shapes(19), .worker = kByItem, .pod_sets = 18},
       {.main = shapes(18), .worker = kByItem, .pod_sets = 18}},
      {"too many shapes for some Kueue, where the cluster's is not known",
       "warning too-many-shapes spec.templates[1]",
       {.main = shapes(18), .worker = kByItem, .pod_sets = {}},
       {.main = shapes(8), .worker = kByItem, .pod_sets = {}}},
      {"too many shapes for any Kueue",
       "error too-many-shapes spec.templates[1]",
       {.main = shapes(19), .worker = kByItem, .pod_sets = {}}},
      {"no loop",
       "warning gang-of-one" + at_worker("gangway.dev/gang"),
       {.main = loop("when: ''")},
       {.main = loop("withParam: '{{x}}'")}},
      {"a run's setting that makes no gang",
       "warning gang-of-one metadata.annotations[gangway.dev/gang]",
       {.run = "gangway.dev/gang: 'true'", .main = loop("withItems: [1]"), .settings = ""},
       {.run = "gangway.dev/gang: 'true'",
        .main = "steps: [[{name: a, template: worker}], [{name: b, template: worker, withItems: [1, 2]}]]",
        .settings = ""}},
      {"a daemon before a gang",
       "warning daemon-before-gang spec.templates[2]",
       {.main = led, .others = leader},
       {.run = "gangway.dev/admit: reserve", .main = led, .others = leader}},
      {"a list that is an expression",
       "warning gang-size-needed spec.templates[0].steps[0][0].withParam",
       {.main = loop(expression)},
       {.main = "dag: {tasks: [{name: train, template: worker, " + expression + "}]}"}},
  });
}

TEST_CASE("limits") {
  const std::string trial = "{name: trial, steps: [[{name: t, template: worker, withItems: [1, 2, 3]}]]}";
  const std::string sweep = "steps: [[{name: s, template: trial, withItems: [1, 2]}]]";
  const std::string open_sweep = "steps: [[{name: s, template: trial, withParam: '{{x}}'}]]";
  const std::string by_parameter = loop("withSequence: {count: '{{workflow.parameters.p}}'}");
  const std::string call_narrow =
      "steps: [[{name: a, templateRef: {name: library, template: narrow}, arguments: {parameters: [{name: count, "
      "value: ";
  run_cases({
      {"the run's", "error gang-too-wide spec.parallelism", {.spec = "parallelism: 3"}, {.spec = "parallelism: 4"}},
      {"only gang-min counts",
       "error gang-too-wide spec.parallelism",
       {.spec = "parallelism: 2", .settings = gang("gangway.dev/gang-min: '3'")},
       {.spec = "parallelism: 2", .settings = gang("gangway.dev/gang-min: '2'")}},
      {"a template's",
       "error gang-too-wide spec.templates[0].parallelism",
       {.main = Manifest().main + ", parallelism: 3"},
       {.main = sweep + ", parallelism: 1", .others = trial}},
      {"a referenced template's",
       "error gang-too-wide spec.templates[0]",
       {.main = call_narrow + "4}]}}]]", .settings = ""},
       {.main = call_narrow + "3}]}}]]", .settings = ""}},
      {"in a schedule",
       "error gang-too-wide spec.workflowSpec.parallelism",
       {.kind = "CronWorkflow", .spec = "parallelism: 3"},
       {.kind = "CronWorkflow", .spec = "parallelism: 4"}},
      {"a default that runs may change",
       "warning gang-too-wide spec.parallelism",
       {.kind = "WorkflowTemplate", .spec = "parallelism: 3, " + kParameter + "4}]}", .main = by_parameter},
       {.kind = "WorkflowTemplate", .spec = "parallelism: 3, " + kParameter + "3}]}", .main = by_parameter}},
      {"members that may be skipped",
       "warning gang-too-wide spec.parallelism",
       {.spec = "parallelism: 1", .main = loop("withItems: [1, 2], when: '{{item}} > 1'")},
       {.spec = "parallelism: 2", .main = loop("withItems: [1, 2], when: '{{item}} > 1'")}},
      {"a mutex",
       "error gang-too-wide spec.templates[1].synchronization",
       {.worker = "synchronization: {mutexes: [{name: one}]}"},
       {.worker = "synchronization: {mutexes: [{name: '{{pod.name}}'}]}"}},
      {"gangs side by side",
       "warning gangs-fill-limit spec.parallelism",
       {.spec = "parallelism: 4", .main = sweep, .others = trial},
       {.spec = "parallelism: 5", .main = sweep, .others = trial}},
      {"any number of gangs",
       "warning gangs-fill-limit spec.parallelism",
       {.spec = "parallelism: 40", .main = open_sweep, .others = trial},
       {.spec = "parallelism: 40", .main = open_sweep + ", parallelism: 10", .others = trial}},
      {"gangs one after another",
       "warning gangs-fill-limit spec.parallelism",
       {.spec = "parallelism: 4",
        .main = "steps: [[{name: a, template: trial}, {name: b, template: trial}]]",
        .others = trial},
       {.spec = "parallelism: 4",
        .main = "steps: [[{name: a, template: trial}], [{name: b, template: trial}]]",
        .others = trial}},
  });
}

TEST_CASE("retries and timeouts") {
  const std::string calling = "steps: [[{name: a, template: call}]]";
  const std::string slots = "metadata: {annotations: {gangway.dev/slots: '{gangway.dev/runs: 1}'}}";
  run_cases({
      {"a gang that skips the rest, with no minimum",
       "warning gang-min-needed metadata.annotations[gangway.dev/gang-rest]",
       {.run = "gangway.dev/gang-rest: skip"},
       {.run = "gangway.dev/gang-rest: skip, gangway.dev/gang-min: '1'"}},
      {"skipped members that are memoized",
       "error skip-memoized spec.templates[1]",
       {.run = "gangway.dev/gang-rest: skip, gangway.dev/gang-min: '1'", .worker = "memoize: {key: k}"},
       {.run = "gangway.dev/gang-min: '1'", .worker = "memoize: {key: k}"}},
      {"a step that cannot run again",
       "warning cannot-retry spec.templates[2]",
       {.run = "gangway.dev/on-eviction: retry", .main = calling, .others = "{name: call, resource: {action: create}}"},
       {.run = "gangway.dev/on-eviction: retry", .main = calling, .others = "{name: call, resource: {action: apply}}"}},
      {"the same, where only the default would have it run again",
       "",
       {.main = calling, .others = "{name: call, resource: {action: create}}"}},
      {"a step's timeout",
       "warning timeout-in-queue spec.templates[1]",
       {.worker = "timeout: 5m"},
       {.run = "gangway.dev/admit: reserve", .worker = "timeout: 5m"}},
      {"a run's deadline",
       "warning timeout-in-queue spec.activeDeadlineSeconds",
       {.spec = "activeDeadlineSeconds: 60"},
       {.worker = "activeDeadlineSeconds: 60"}},
      {"slots on a step that makes no pod",
       "warning slots-without-pod spec.templates[2].metadata.annotations[gangway.dev/slots]",
       {.main = calling, .others = "{name: call, http: {}, " + slots + "}"},
       {.main = calling, .others = "{name: call, container: {}, " + slots + "}"}},
      {"a missing template",
       "note reference-missing spec",
       {.main = "steps: [[{name: a, templateRef: {name: lost, template: shared}}]]", .config = "strict: true"},
       {.main = "steps: [[{name: a, templateRef: {name: library, template: shared}}]]"}},
  });
}

TEST_CASE("the fix for a missing queue names those that exist") {
  CHECK(advice_on({.run = "kueue.x-k8s.io/queue-name: mian"}).findings.at(0).fix ==
        "set kueue.x-k8s.io/queue-name to one that exists: main");
}

TEST_CASE("what a step does when it is disrupted, and when a peer fails") {
  struct Row {
    Manifest manifest;
    bool runs_again;
    bool stops_with_peer;
    std::optional<Duration> start_timeout;
  };
  constexpr Duration kUsual = std::chrono::minutes(30);
  const Row row = GENERATE_COPY(values<Row>({
      {{}, true, true, kUsual},
      {{.settings = ""}, true, false},
      {{.settings = gang("gangway.dev/on-eviction: fail")}, false, true, kUsual},
      {{.settings = gang("gangway.dev/max-requeues: '0'")}, false, true, kUsual},
      {{.settings = gang("gangway.dev/start-timeout: '0'")}, true, true},
      {{.main = loop("withItems: [1, 2], continueOn: {failed: true}")}, true, false, kUsual},
      {{.main = loop("withItems: [1, 2], continueOn: {error: true}")}, true, true, kUsual},
      {{.main = loop("withItems: [1, 2], continueOn: {failed: true}"),
        .settings = gang("gangway.dev/on-member-failure: stop")},
       true,
       true,
       kUsual},
      {{.settings = gang("gangway.dev/gang-min: '2'")}, true, false, kUsual},
      {{.settings = gang("gangway.dev/gang-min: '4'")}, true, true, kUsual},
      {{.settings = gang("gangway.dev/gang-min: '2', gangway.dev/gang-rest: skip")}, true, true, kUsual},
      {{.config = "defaults: {gangway.dev/on-eviction: fail, gangway.dev/on-member-failure: continue, "
                  "gangway.dev/start-timeout: '0'}"},
       false,
       false},
  }));
  CAPTURE(row.manifest.main, row.manifest.settings, row.manifest.config);
  const Part part = advice_on(row.manifest).outline.parts.at(1);
  CHECK(part.runs_again == row.runs_again);
  CHECK(part.policy.stop_on_member_failure == row.stops_with_peer);
  CHECK(part.policy.start_timeout == row.start_timeout);
}

TEST_CASE("queues") {
  const auto checked_by = [](const std::string& check) {
    return "admissionChecksStrategy: {admissionChecks: [{name: " + check + "}]}";
  };
  run_cases({
      {"not named anywhere",
       "error queue-missing metadata",
       {.usual_queue = ""},
       {.config = "defaults: {kueue.x-k8s.io/queue-name: main}", .usual_queue = ""}},
      {"of MultiKueue",
       "error multikueue metadata",
       {.queue = checked_by("elsewhere")},
       {.queue = checked_by("other")}},
      {"missing",
       "warning queue-missing metadata.annotations[kueue.x-k8s.io/queue-name]",
       {.run = "kueue.x-k8s.io/queue-name: other"},
       {.kind = "ClusterWorkflowTemplate", .run = "kueue.x-k8s.io/queue-name: other"}},
      {"stopped", "warning queue-stopped metadata", {.queue = "stopPolicy: Hold"}, {.queue = "stopPolicy: None"}},
      {"too small for a gang",
       "warning never-admitted spec.templates[1]",
       {.cpu = "3"},
       {.settings = gang("gangway.dev/gang-min: '3'"), .cpu = "3"}},
      {"too small with all of its cohort",
       "warning never-admitted spec.templates[1]",
       {.queue = "cohortName: child", .cpu = "1"},
       {.queue = "cohortName: child", .cpu = "2"}},
      {"too small for a declared gang",
       "warning never-admitted spec.templates[1]",
       {.main = loop("withParam: '{{x}}'"), .settings = gang("gangway.dev/gang-size: '9'")},
       {.main = loop("withParam: '{{x}}'"), .settings = gang("gangway.dev/gang-size: '8'")}},
      {"too small for a reservation",
       "warning never-admitted spec",
       {.run = "gangway.dev/admit: reserve", .settings = "", .cpu = "3"},
       {.settings = "", .cpu = "3"}},
      {"no quota for a slot",
       "warning never-admitted spec",
       {.run = "gangway.dev/slots: '{example.com/x: 1}'"},
       {.run = "gangway.dev/admit: run"}},
      {"a priority class",
       "warning priority-missing metadata.annotations[kueue.x-k8s.io/priority-class]",
       {.run = "kueue.x-k8s.io/priority-class: highest"},
       {.run = "kueue.x-k8s.io/priority-class: high"}},
      {"a gang scheduler",
       "warning scheduler-missing metadata.annotations[gangway.dev/placement]",
       {.run = "gangway.dev/placement: kubernetes"},
       {.run = "gangway.dev/placement: volcano"}},
      {"slots in StrictFIFO",
       "error slots-in-strict-fifo metadata.annotations[gangway.dev/admit]",
       {.run = "gangway.dev/admit: run", .queue = "queueingStrategy: StrictFIFO"},
       {.queue = "queueingStrategy: StrictFIFO"}},
  });
}

TEST_CASE("what the engine would refuse is an error in a plan, and never refused by us") {
  const auto patched = [](const std::string& cpu) {
    return "podSpecPatch: '{containers: [{name: main, resources: {requests: {cpu: " + cpu + "}}}]}'";
  };
  const auto tasks = [](const std::string& first) {
    return "dag: {tasks: [{name: a, template: worker, depends: '" + first +
           "'}, {name: b, template: worker, dependencies: [a]}, {name: c, template: worker}]}";
  };
  auto [finding, manifest] = GENERATE_COPY(table<std::string, Manifest>({
      {"dependency-cycle spec.templates[0]", {.main = tasks("b.Succeeded"), .settings = ""}},
      {"dependency-cycle spec.templates[0]", {.main = tasks("a"), .settings = ""}},
      {"dependency-missing spec.templates[0].dag.tasks[0]", {.main = tasks("c && d"), .settings = ""}},
      {"", {.main = tasks("c"), .settings = ""}},
      {"template-missing spec.templates[0].steps[0][0]",
       {.main = "steps: [[{name: a, template: lost, withItems: [1, 2]}]]"}},
      {"template-missing spec.templates[0].steps[0][0]",
       {.main = "steps: [[{name: a, templateRef: {name: library, template: lost}}]]"}},
      {"", {.main = "steps: [[{name: a, template: '{{=pick()}}'}]]"}},
      {"invalid-quantity spec.templates[1]", {.worker = patched("abc")}},
      {"invalid-quantity spec.templates[1]", {.worker = "sidecars: [{name: s, resources: {limits: {memory: 1GB}}}]"}},
      {"", {.worker = patched("{{workflow.parameters.later}}")}},
  }));
  CAPTURE(manifest.main, manifest.worker);
  manifest.config = "strict: true";
  CHECK(findings_on(manifest) == (finding.empty() ? "" : "warning " + finding));
  manifest.in_plan = true;
  CHECK(findings_on(manifest) == (finding.empty() ? "" : "error " + finding));
}

TEST_CASE("an entrypoint, and Tekton's dependencies, are checked too") {
  const auto [api, rest, finding] = GENERATE(table<std::string, std::string, std::string>({
      {"argoproj.io", "kind: Workflow, spec: {entrypoint: lost}", "spec.entrypoint: there is no template lost"},
      {"argoproj.io", "kind: Workflow, spec: {}", "spec.entrypoint: no template is named here"},
      {"argoproj.io", "kind: WorkflowTemplate, spec: {}", ""},
      {"argoproj.io", "kind: Workflow, spec: {entrypoint: main, workflowTemplateRef: {name: elsewhere}}", ""},
      {"tekton.dev",
       "kind: Pipeline, spec: {tasks: [{name: a, runAfter: [b], taskSpec: {}}, {name: b, runAfter: [a], taskSpec: "
       "{}}]}",
       "spec: tasks wait for each other: a after b after a"},
      {"tekton.dev", "kind: Pipeline, spec: {tasks: [{name: a, runAfter: [b], taskSpec: {}}]}",
       "spec: a depends on b, which is no task of its graph"},
      {"tekton.dev", "kind: Task, metadata: {name: t}, spec: {steps: [{computeResources: {requests: {cpu: abc}}}]}",
       "spec: in t, cpu: \"abc\" is not an amount"},
  }));
  JsonParser parser;
  const JsonView object = parser.parse(read_yaml("{" + rest + "}").at(0).json);
  const auto kind = *find_kind(api, object["kind"].str());
  const Cache cache;
  std::string errors;
  for (const Finding& each :
       advise(object, *kind.engine, kind.api, {cache.site("a"), cache, cache.queues(), false, true}).findings) {
    if (each.severity == Severity::kError) errors += each.path + ": " + each.message;
  }
  CHECK(errors == finding);
}

TEST_CASE("the engine's locks and parallelism against slots and reservations") {
  const std::string mutex = "synchronization: {mutexes: [{name: deploy}]}";
  const std::string slot = "gangway.dev/admit: run";
  const auto jobs = [](const std::string& how) { return "steps: [[{name: job, template: job, " + how + "}]]"; };
  const auto job = [](const std::string& admit, const std::string& groups) {
    return "{name: job, metadata: {labels: {gangway.dev/admit: " + admit + "}}, steps: [" + groups + "]}";
  };
  const std::string one = "[{name: a, template: worker}]";
  const std::string two = one + ", [{name: b, template: worker}]";
  const std::string wide = "[{name: a, template: worker, withItems: [1, 2, 3]}], [{name: b, template: worker}]";
  const auto limited = [&](int limit, const std::string& main, const std::string& others) {
    return Manifest{.spec = fmt::format("parallelism: {}", limit), .main = main, .settings = "", .others = others};
  };
  const std::string fills = "warning waiters-fill-limit spec.templates[2]";
  const std::string three = jobs("withItems: [1, 2, 3]");
  run_cases({
      {"a mutex inside a slot",
       "warning lock-and-slot spec.templates[1]",
       {.run = slot, .settings = "", .worker = mutex},
       {.run = slot, .spec = mutex, .settings = ""}},
      {"a semaphore inside a reservation",
       "warning lock-and-slot spec.templates[1]",
       {.run = "gangway.dev/admit: reserve",
        .settings = "",
        .worker = "synchronization: {semaphore: {configMapKeyRef: {key: k}}}"},
       {.settings = "", .worker = "synchronization: {semaphore: {configMapKeyRef: {key: k}}}"}},
      {"a mutex around a slot",
       "warning lock-and-slot spec.templates[0]",
       {.main = mutex + ", " + loop("withItems: [1]"), .settings = slot},
       {.main = mutex + ", " + loop("withItems: [1]"), .settings = ""}},
      {"waiters for a slot", fills, limited(2, three, job("run", two)), limited(3, three, job("run", two))},
      {"waiters for a reservation", fills, limited(6, three, job("reserve", wide)),
       limited(7, three, job("reserve", wide))},
      {"a holder with no second pod", fills, limited(1, three, job("run", two)), limited(1, three, job("run", one))},
      {"an open loop", fills, limited(50, jobs("withParam: '{{x}}'"), job("run", two)),
       limited(50, "parallelism: 50, " + jobs("withParam: '{{x}}'"), job("run", two))},
      {"scopes one after another", fills,
       limited(1, "steps: [[{name: a, template: job}, {name: b, template: job}]]", job("run", two)),
       limited(1, "steps: [[{name: a, template: job}], [{name: b, template: job}]]", job("run", two))},
  });
}

TEST_CASE("a reservation of which nothing is known") {
  const std::string late = "steps: [[{name: a, template: '{{=pick()}}'}]]";
  run_cases({{"warns",
              "warning reserves-nothing metadata.annotations[gangway.dev/admit]",
              {.run = "gangway.dev/admit: reserve", .main = late},
              {.run = "gangway.dev/requests: '{cpu: 1}'", .main = late}}});
}

RunPeak peak_of(const Advice& advice) { return peak_of_run(advice.run, {Config(), Namespace()}); }

TEST_CASE("a peak is open whenever a part of it is not known") {
  struct Row {
    Manifest manifest;
    bool peak_is_open;
    bool requests_are_open;
  };
  const Row row = GENERATE(values<Row>({
      {{}, false, false},
      {{.worker = "nodeSelector: {pool: '{{x}}'}"}, false, false},
      {{.worker = "podSpecPatch: '{{x}}'"}, true, true},
      {{.main = "steps: [[{name: a, template: main}]]"}, true, true},
      {{.main = "steps: [[{name: a, templateRef: {name: lost, template: a}}]]"}, true, true},
      {{.main = loop("withSequence: {count: '60000'}")}, true, false},
  }));
  CAPTURE(row.manifest.main, row.manifest.worker);
  const Advice advice = advice_on(row.manifest);
  CHECK(peak_of(advice).is_open == row.peak_is_open);
  CHECK(advice.outline.parts.at(1).requests_are_open == row.requests_are_open);
}

TEST_CASE("an outline merges the items of loops, and keeps the order") {
  const Advice advice = advice_on({.main = "steps: [[{name: s, template: trial, withItems: [1, 2]}]]",
                                   .others = "{name: trial, steps: [[{name: a, template: plain}], [{name: b, template: "
                                             "worker, withItems: [1, 2, 3]}]]}, {name: plain, container: {}}"});
  std::vector<std::string> parts;
  parts.reserve(advice.outline.parts.size());
  for (const Part& part : advice.outline.parts)
    parts.push_back(
        fmt::format("{} x{} after [{}]", advice.run[part.node].name, *part.count, fmt::join(part.after, "")));
  CHECK(parts == std::vector<std::string>{"main x1 after []", "s x2 after []", "a x2 after []", "b x6 after [2]"});
  REQUIRE(advice.outline.gangs.size() == 2);
  CHECK(advice.outline.gangs[1].size == 3);
  CHECK(describe(peak_of(advice).requests) == "6 cpu");
}

TEST_CASE("a size that only the run will tell is not guessed") {
  const Advice advice = advice_on({.main = loop("withParam: '{{steps.a.outputs.result}}'")});
  CHECK(!advice.outline.gangs.at(0).size);
  CHECK(!advice.outline.parts.at(1).count);
  CHECK(peak_of(advice).is_open);
}

}  // namespace
}  // namespace gangway
