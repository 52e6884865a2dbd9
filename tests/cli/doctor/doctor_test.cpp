#include "cli/doctor/doctor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>

#include "certs/x509.h"
#include "cli/doctor/doctor_configs.h"
#include "core/base/text.h"
#include "core/base/yaml.h"
#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/cli/objects.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

const Time kNow = *parse_time("2030-01-01T00:00:00Z");

std::string ca(Duration left) { return certs::make_ca(kNow - 24h * 30, 24h * 30 + left).certificate.pem; }

std::string group(std::initializer_list<std::string> flavors, std::initializer_list<std::string> resources) {
  std::string text;
  for (const auto& flavor : flavors)
    text += fmt::format("{{name: {}, resources: [{{name: {}}}]}}, ", flavor, fmt::join(resources, "}, {name: "));
  return "{flavors: [" + text + "]}, ";
}

// An installation with no fault, which each case spoils in one way.
struct Setup {
  std::string mutating = "0-gangway";
  std::string second_mutating;
  bool validating = true;
  bool policy = true;
  std::string bundle = ca(24h * 100);
  int ready = 2;
  // The controller that has no ready replica.
  std::string down;
  std::string lease = "holderIdentity: a, renewTime: '2029-12-31T23:59:58.000001Z'";
  std::string config_fault;
  std::vector<std::string> denied;
  std::string enabled = "true";
  std::string step = "{spec: {schedulingGates: [{name: gangway.dev/admission}]}}";
  std::string refusal;
  std::string plain = "{spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}}";
  bool kueue_served = true;
  bool tekton_served = true;
  std::string kueue_image = "example.com:5000/kueue/kueue:v0.17.8@sha256:00";
  std::string kueue_args;
  std::string kueue_config;
  std::string frameworks = "pod, batch/job";
  std::string queue = "main";
  std::string usual_queue = "kueue.x-k8s.io/queue-name: main";
  std::string queue_annotations;
  std::string queue_spec = "stopPolicy: None";
  std::string check_controller = "kueue.x-k8s.io/multikueue";
  std::string second_resource = "memory";
  std::string argo_env = "{name: TRANSIENT_ERROR_PATTERN, value: 'no route|failed calling webhook'}";
  std::string objects;
  std::string forbidden;
  // In place of the ClusterQueue's one group.
  std::string groups;
  std::string flavor_spec;
  std::string slot_flavor_spec;
  std::string provisioning;
  std::string limit_range;
  std::string quota;
  std::string config = "{}";
  std::string argo_config;
  std::string tekton_flags;
  std::string tekton_defaults;
  std::string integrations;
  Objects Facts::*unreadable = nullptr;
};

class World {
 public:
  explicit World(const Setup& s) {
    for (const Source& source : sources()) {
      if (!s.tekton_served && source.api.group == "tekton.dev") continue;
      if (s.kueue_served || source.role != Source::Role::kWorkload) cluster_.served.push_back(&source);
    }
    cluster_.config_fault = s.config_fault;
    add(
        fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: a, labels: {{gangway.dev/enabled: '{}', "
                    "{}}}}}}}",
                    s.enabled, s.usual_queue));
    if (!s.queue.empty())
      add("{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: a, name: " + s.queue +
          "}, spec: {clusterQueue: q}}");
    const std::string queue =
        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q, annotations: {" +
        s.queue_annotations + "}}, spec: {" + s.queue_spec + ", resourceGroups: [" +
        (s.groups.empty() ? group({"f"}, {"cpu", s.second_resource}) : s.groups) + "]}}";
    add(queue);
    facts_.cluster_queues.items = {one(queue)};
    furnish(s);
    add(s.objects);

    const auto hooks = [&](const std::string& name, const std::string& hook) {
      return one("{metadata: {name: " + name + "}, webhooks: [{name: " + hook + ", clientConfig: {caBundle: '" +
                 base64_encode(s.bundle) + "'}}]}");
    };
    facts_.mutating.items = {hooks("kueue-mutating", "mpod.kb.io")};
    for (const auto& name : {s.mutating, s.second_mutating}) {
      if (!name.empty()) facts_.mutating.items.push_back(hooks(name, "pods.gangway.dev"));
    }
    if (s.validating) facts_.validating.items = {hooks("gangway", "validate.gangway.dev")};
    if (s.policy) facts_.policy_bindings.items = {one("{metadata: {name: gangway}}")};
    const auto controller = [&](const std::string& name, const std::string& container) {
      return one("{metadata: {name: " + name + "}, spec: {template: {spec: {containers: [{" + container +
                 "}]}}}, status: {" + (s.down == name ? "" : "readyReplicas: 1") + "}}");
    };
    facts_.deployments = {
        {one(fmt::format("{{metadata: {{labels: {{app.kubernetes.io/name: gangway}}}}, status: {{readyReplicas: {}}}}}",
                         s.ready)),
         controller("kueue", "image: '" + s.kueue_image + "', args: [" + s.kueue_args + "]"),
         controller("argo", "image: workflow-controller, env: [" + s.argo_env + "]"),
         controller("tekton-pipelines-controller", "image: controller-10a3e3")},
        true,
        s.forbidden};
    facts_.kueue_config.items = {one("{data: {config.yaml: '{kind: Configuration, integrations: {frameworks: [" +
                                     s.frameworks + "], " + s.integrations + "}, " + s.kueue_config + "}'}}")};
    const std::string check =
        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: c}, spec: {parameters: {name: p}, "
        "controllerName: " +
        s.check_controller + "}}";
    add(check);
    facts_.admission_checks.items = {one(check)};
    facts_.served_jobs = {{"batch", "Job", "jobs", "batch/job"}};
    facts_.account = "system/gangway";
    if (!s.lease.empty()) facts_.lease.items = {one("{spec: {" + s.lease + "}}")};
    facts_.denied = s.denied;
    if (s.unreadable != nullptr) facts_.*s.unreadable = {.failure = "forbidden"};
    if (s.enabled == "false") return;
    facts_.namespaces = {"a"};
    facts_.probes = {{"a", {s.refusal.empty() ? one(s.step) : JsonView(), s.refusal}, {one(s.plain)}}};
  }

  [[nodiscard]] std::string findings() const {
    std::vector<std::string> lines;
    for (const Diagnosis& diagnosis : diagnose(facts_)) {
      for (const Finding& finding : diagnosis.findings) {
        CHECK(!finding.fix.empty());
        lines.push_back(fmt::format("{}: {} {}", diagnosis.check, severity_name(finding.severity), finding.code));
      }
    }
    return fmt::format("{}", fmt::join(lines, "; "));
  }

  [[nodiscard]] std::string fixes() const {
    std::string text;
    for (const Diagnosis& diagnosis : diagnose(facts_)) {
      for (const Finding& finding : diagnosis.findings) text += finding.fix + "\n";
    }
    return text;
  }

 private:
  void furnish(const Setup& s) {
    cluster_.knows_config = !s.config.empty();
    if (cluster_.knows_config) cluster_.cache.configure(parse_config(s.config, "config"));
    facts_.flavors.items = {one("{metadata: {name: f}, spec: {" + s.flavor_spec + "}}"),
                            one("{metadata: {name: slots}, spec: {" + s.slot_flavor_spec + "}}"),
                            one("{metadata: {name: plain}}")};
    facts_.provisioning_configs.items = {one("{metadata: {name: p}, spec: {" + s.provisioning + "}}")};
    facts_.limit_ranges.items = {one("{metadata: {namespace: a, name: l}, spec: {limits: [" + s.limit_range + "]}}"),
                                 one("{metadata: {namespace: b}, spec: {limits: [{default: {cpu: 1}}]}}")};
    facts_.resource_quotas.items = {one("{metadata: {namespace: a, name: r}, spec: {" + s.quota + "}}"),
                                    one("{metadata: {namespace: b}, spec: {hard: {pods: 1}}}")};
    facts_.argo_config.items = {one("{data: {" + s.argo_config + "}}")};
    facts_.tekton_config.items = {
        one("{metadata: {name: feature-flags}, data: {" + s.tekton_flags + "}}"),
        one("{metadata: {name: config-defaults}, data: {default-container-resource-requirements: '" +
            s.tekton_defaults + "'}}")};
  }

  JsonView one(const std::string& yaml) { return parsers_.emplace_back().parse(read_yaml(yaml).at(0).json); }

  void add(const std::string& yaml) { add_yaml(cluster_.cache, yaml); }

  std::deque<JsonParser> parsers_;
  ClusterView cluster_;
  Facts facts_{kNow, cluster_};
};

const std::string kGatedPod = R"(
apiVersion: v1
kind: Pod
metadata:
  {name: p, namespace: a, uid: p, creationTimestamp: "2029-01-01T00:00:00Z",
   labels: {gangway.dev/managed: "true", workflows.argoproj.io/workflow: w},
   annotations: {workflows.argoproj.io/node-name: w},
   ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: w, uid: u, controller: true}]}
spec: {schedulingGates: [{name: gangway.dev/admission}]}
)";
const std::string kWorkload = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {namespace: a, name: " +
                              object_name("w", "u", "slot") + "}}";
const std::string kItsRun =
    "\n---\n{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: w, namespace: a, uid: u}}";

const std::string kNewKueue = "kueue:v0.19.2";
const std::string kHarmless = "timeout: 8760h, recoveryTimeout: 0s";
const std::string kChecked = "admissionChecksStrategy: {admissionChecks: [{name: c}]}";

std::string failed_call(const std::string& hook, const std::string& why) {
  return fmt::format(R"(Internal error occurred: failed calling webhook "{}": {})", hook, why);
}

TEST_CASE("each of the doctor's findings has a cause, and a twin without it") {
  struct Case {
    std::string finding;
    Setup provokes;
    Setup twin;
  };
  const std::string observed = "{metadata: {annotations: {gangway.dev/observed: x}}}";
  const std::string strict = "queueingStrategy: StrictFIFO";
  const std::vector<Case> cases{
      {"hooks: error hooks-missing", {.mutating = ""}},
      {"hooks: error hooks-missing", {.validating = false}},
      {"hooks: error policy-missing", {.policy = false}},
      {"hooks: error installed-twice", {.second_mutating = "0-other"}},
      {"hooks: warning hooks-out-of-order", {.mutating = "z-gangway"}, {.mutating = "gangway"}},
      {"certificates: error ca-missing; certificates: error ca-missing", {.bundle = ""}},
      {"certificates: warning ca-expiring; certificates: warning ca-expiring",
       {.bundle = ca(24h * 13)},
       {.bundle = ca(24h * 15)}},
      {"certificates: error ca-expiring; certificates: error ca-expiring",
       {.bundle = ca(-1h)},
       {.bundle = ca(-1h) + ca(24h * 99)}},
      {"server: error not-ready", {.ready = 0}},
      {"server: warning one-replica", {.ready = 1}},
      {"server: error bad-config", {.config_fault = "line 1"}},
      {"leader: error no-leader", {.lease = ""}},
      {"leader: error no-leader", {.lease = "holderIdentity: '', renewTime: '2030-01-01T00:00:00Z'"}},
      {"leader: error no-leader", {.lease = "holderIdentity: a, renewTime: '2029-12-31T23:50:00Z'"}},
      {"permissions: error permission-missing", {.denied = {"patch pods"}}},
      {"dry run: warning no-namespace", {.enabled = "false"}},
      {"dry run: error not-gated", {.step = "{spec: {}}"}},
      {"controllers: error controller-down", {.down = "kueue"}},
      {"controllers: error controller-down", {.down = "argo"}},
      {"controllers: error controller-down", {.down = "tekton-pipelines-controller"}},
      {"dry run: warning not-observed",
       {.enabled = "observe", .step = "{spec: {}}"},
       {.enabled = "observe", .step = observed}},
      {"dry run: error hook-unreachable", {.refusal = failed_call("pods.gangway.dev", "connection refused")}},
      {"dry run: error certificate-refused", {.refusal = failed_call("pods.gangway.dev", "x509: unknown authority")}},
      {"dry run: error other-hook-unreachable", {.refusal = failed_call("mpod.kb.io", "EOF")}},
      {"dry run: note unknown", {.refusal = "pods is forbidden"}},
      {"dry run: error pod-integration-off", {.plain = "{spec: {}}"}},
      {"kueue: error kueue-missing", {.kueue_served = false}},
      {"kueue: error kueue-too-old", {.kueue_image = "kueue:v0.16.9"}, {.kueue_image = "kueue:v0.18.0"}},
      {"kueue: note unknown", {.kueue_image = "kueue:main"}},
      {"kueue: note unknown", {.kueue_image = "kueueviz:v0.17.0"}},
      {"kueue: warning pods-ready-timeout",
       {.kueue_image = kNewKueue, .kueue_config = "waitForPodsReady: {timeout: 30s}"},
       {.kueue_image = kNewKueue}},
      {"kueue: warning pods-ready-timeout",
       {.kueue_config = "waitForPodsReady: {timeout: 1m, recoveryTimeout: 30s}"},
       {.kueue_config = "waitForPodsReady: {timeout: 1m, recoveryTimeout: 0s}"}},
      {"kueue: warning pods-ready-timeout",
       {.kueue_args = "'--feature-gates=DisableWaitForPodsReady=false'",
        .kueue_config = "waitForPodsReady: {timeout: 5s}"},
       {.kueue_args = "'--feature-gates=A=false,DisableWaitForPodsReady=true'",
        .kueue_config = "waitForPodsReady: {timeout: 5s}"}},
      {"kueue: error block-admission",
       {.kueue_config = "waitForPodsReady: {blockAdmission: true, " + kHarmless + "}"},
       {.kueue_config = "waitForPodsReady: {blockAdmission: false, " + kHarmless + "}"}},
      {"kueue: error block-admission",
       {.kueue_config = "apiVersion: config/v1beta1, waitForPodsReady: {enable: true, " + kHarmless + "}"},
       {.kueue_config = "apiVersion: config/v1beta1, waitForPodsReady: {blockAdmission: true}"}},
      {"kueue: error pod-framework-off", {.frameworks = "deployment, batch/job"}},
      {"kueue: error kueue-takes-all",
       {.kueue_config = "manageJobsWithoutQueueName: true"},
       {.kueue_config = "manageJobsWithoutQueueName: true, managedJobsNamespaceSelector: {matchLabels: {a: b}}"}},
      {"kueue: warning job-not-queued", {.frameworks = "pod"}},
      {"queues: error no-queue", {.queue = ""}},
      {"queues: warning queue-missing", {.usual_queue = "kueue.x-k8s.io/queue-name: other"}},
      {"queues: warning queue-missing", {.usual_queue = "other: label"}},
      {"queues: warning queue-stopped", {.queue_spec = "stopPolicy: Hold"}},
      {"queues: warning queue-named-default", {.queue = "default", .usual_queue = "other: label"}},
      {"queues: error bad-line",
       {.queue_annotations = "gangway.dev/order: Fair"},
       {.queue_annotations = "gangway.dev/order: fair"}},
      {"queues: error bad-line",
       {.queue_annotations = "gangway.dev/starvation-limit: soon"},
       {.queue_annotations = "gangway.dev/starvation-limit: 10m"}},
      {"queues: error slots-in-strict-fifo",
       {.queue_spec = strict, .second_resource = "gangway.dev/runs"},
       {.queue_spec = strict}},
      {"queues: warning multikueue",
       {.queue_spec = kChecked},
       {.queue_spec = kChecked, .check_controller = "kueue.x-k8s.io/provisioning-request"}},
      {"argo: note transient-errors", {.argo_env = ""}},
      {"argo: note transient-errors",
       {.argo_env = "{name: TRANSIENT_ERROR_PATTERN, value: timeout}"},
       {.argo_env = "{name: TRANSIENT_ERROR_PATTERN, value: '(?i)WEBHOOK'}"}},
      {"argo: note unknown", {.argo_env = "{name: TRANSIENT_ERROR_PATTERN, valueFrom: {}}"}},
      {"orphans: warning orphans", {.objects = kGatedPod}, {.objects = kGatedPod + kItsRun}},
      {"orphans: warning orphans", {.objects = kWorkload}, {.objects = kWorkload + kItsRun}},
      {"server: note unknown; controllers: note unknown; kueue: note unknown; argo: note unknown",
       {.forbidden = "deployments is forbidden"}},
  };
  for (const Case& each : cases) {
    INFO("case " << &each - cases.data());
    CHECK(World(each.provokes).findings() == each.finding);
    CHECK(World(each.twin).findings().empty());
  }
}

TEST_CASE("the doctor names each furnishing that needs a setting, with the setting") {
  struct Case {
    std::string finding;
    std::string fix;
    Setup provokes;
    Setup twin;
  };
  const std::string runs = "gangway.dev/runs";
  const std::string compute = group({"f"}, {"cpu"});
  const std::string with_slots = compute + group({"slots"}, {runs});
  const std::string with_pods = group({"f"}, {"cpu", "pods", "example.com/deploy"});
  const std::string two_pools = group({"f", "plain"}, {"cpu"});
  const std::string topology = "topologyName: racks";
  const std::string provisioner = "kueue.x-k8s.io/provisioning-request";
  const std::string counted = "resource quotas: warning quota-counts-waiting-pods";
  const std::string refused = counted + "; resource quotas: warning quota-refuses-engine";
  const std::string executor = "executor: '{resources: {requests: {cpu: 100m}, limits: {memory: 64Mi}}}'";
  const std::string knows_executor = "executorRequests: {cpu: 100m, memory: 64Mi}";
  const auto checked_on = [](const std::string& flavor) {
    return "admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [" + flavor + "]}]}";
  };
  const auto transformed = [](const std::string& fields) {
    return "resources: {transformations: [{input: example.com/mig, " + fields + "}]}";
  };
  const std::vector<Case> cases{
      {"slots: warning slots-count-as-pods",
       "gangway.dev/slot-queue",
       {.groups = group({"f"}, {"cpu", "pods", runs})},
       {.groups = group({"f"}, {"cpu", "pods"})}},
      {"slots: warning slots-count-as-pods",
       "gangway.dev/slot-queue",
       {.groups = with_pods, .config = "defaults: {gangway.dev/slots: '{example.com/deploy: 1}'}"},
       {.groups = with_pods}},
      {"slots: error slots-beside-topology",
       "gangway.dev/slot-queue",
       {.groups = with_slots, .flavor_spec = topology},
       {.groups = two_pools + group({"slots"}, {runs}), .flavor_spec = topology}},
      {"slots: error slots-on-topology",
       "gangway.dev/slot-queue",
       {.second_resource = runs, .flavor_spec = topology},
       {.flavor_spec = topology}},
      {"slots: error slots-on-topology",
       "no topologyName",
       {.groups = with_slots, .slot_flavor_spec = topology},
       {.groups = with_slots}},
      {"slots: error slots-provisioned",
       "managedResources in ProvisioningRequestConfig p",
       {.queue_spec = kChecked, .check_controller = provisioner, .groups = with_slots},
       {.queue_spec = kChecked,
        .check_controller = provisioner,
        .groups = with_slots,
        .provisioning = "managedResources: [cpu]"}},
      {"slots: error slots-provisioned",
       "onFlavors",
       {.queue_spec = checked_on("slots"), .check_controller = provisioner, .groups = with_slots},
       {.queue_spec = checked_on("f"), .check_controller = provisioner, .groups = with_slots}},
      {"slots: note unknown",
       "may read",
       {.queue_spec = kChecked,
        .check_controller = provisioner,
        .groups = with_slots,
        .unreadable = &Facts::provisioning_configs},
       {.queue_spec = kChecked,
        .check_controller = "example.com/other",
        .groups = with_slots,
        .unreadable = &Facts::provisioning_configs}},
      {"slots: error slots-below-minimum",
       "remove gangway.dev/runs",
       {.limit_range = "{type: Pod, min: {gangway.dev/runs: 2}}"},
       {.limit_range = "{type: Pod, min: {cpu: 2}}"}},
      {"slots: error slots-not-counted",
       "excludeResourcePrefixes",
       {.kueue_config = "resources: {excludeResourcePrefixes: [gangway.dev]}",
        .config = "uncountedResources: [gangway.dev]"}},
      {counted, "ClusterQueue", {.quota = "hard: {pods: 9}"}, {.quota = "hard: {secrets: 9, requests.storage: 1Ti}"}},
      {counted, "ClusterQueue", {.quota = "hard: {requests.nvidia.com/gpu: 9}"}},
      {"resource quotas: note quota-counts-waiting-pods",
       "ClusterQueue",
       {.quota = "hard: {pods: 9}, scopes: [BestEffort]"}},
      {refused, "executor.resources", {.tekton_served = false, .quota = "hard: {cpu: 9}"}},
      {refused,
       "default-container-resource-requirements",
       {.quota = "hard: {cpu: 9, limits.memory: 9Gi}", .config = knows_executor, .argo_config = executor}},
      {refused,
       "executor.resources",
       {.quota = "hard: {limits.cpu: 9}",
        .config = knows_executor,
        .argo_config = executor,
        .tekton_defaults = "default: {limits: {cpu: 1}}"}},
      {refused,
       "default-container-resource-requirements",
       {.quota = "hard: {cpu: 9}",
        .config = knows_executor,
        .argo_config = executor,
        .tekton_defaults = "prepare: {limits: {cpu: 1}}"}},
      {refused,
       "LimitRange",
       {.tekton_served = false,
        .limit_range = "{type: Container, defaultRequest: {cpu: 1}}",
        .quota = "hard: {limits.cpu: 9}"}},
      {counted,
       "ClusterQueue",
       {.limit_range = "{type: Container, defaultRequest: {cpu: 1}, default: {cpu: 1}}",
        .quota = "hard: {cpu: 9, limits.cpu: 9}"}},
      {"config: warning uncounted-resources",
       "add [ephemeral-storage] to uncountedResources",
       {.kueue_config = "resources: {excludeResourcePrefixes: [ephemeral-storage]}",
        .config = "uncountedResources: [example.com]"},
       {.kueue_config = "resources: {excludeResourcePrefixes: [ephemeral-storage]}",
        .config = "uncountedResources: [ephemeral]"}},
      {"config: warning uncounted-resources",
       "add [example.com/mig] to uncountedResources",
       {.kueue_config = transformed("strategy: Replace")},
       {.kueue_config = transformed("strategy: Retain")}},
      {"config: warning uncounted-resources",
       "uncountedResources",
       {.kueue_config = transformed("strategy: Replace, outputs: {example.com/credits: 2}")},
       {.kueue_config = transformed("strategy: Replace, outputs: {example.com/mig: 2}")}},
      {"config: warning undeclared-resources",
       "uncountedResources",
       {.kueue_config = "resources: {quotaCheckStrategy: IgnoreUndeclared}"},
       {.kueue_config = "resources: {quotaCheckStrategy: IgnoreUndeclared}", .config = "uncountedResources: [memory]"}},
      {"config: warning executor-requests",
       knows_executor,
       {.argo_config = executor},
       {.config = knows_executor, .argo_config = executor}},
      {"config: warning executor-requests",
       "executorRequests: {cpu: 1}",
       {.argo_config = "config: 'executor: {resources: {requests: {cpu: 1}}}'"}},
      {"config: warning executor-requests", "executorRequests: {}", {.config = knows_executor}},
      {"config: note labels-not-copied", "gangway.dev/run", {.integrations = "labelKeysToCopy: [team]"}},
      {"config: note unknown", "may read", {.config = ""}},
      {"config: note unknown", "executorRequests", {.unreadable = &Facts::argo_config}},
      {"tekton: warning assistant-flavor",
       "coschedule: disabled",
       {.groups = two_pools, .flavor_spec = "nodeLabels: {pool: ci}"},
       {.groups = two_pools, .flavor_spec = "nodeLabels: {pool: ci}", .tekton_flags = "coschedule: disabled"}},
      {"tekton: warning assistant-flavor",
       "taskRunTemplate.podTemplate",
       {.groups = two_pools, .flavor_spec = "nodeTaints: [{key: ci}]"},
       {.tekton_served = false, .groups = two_pools, .flavor_spec = "nodeTaints: [{key: ci}]"}},
      {"tekton: note unknown",
       "disabled",
       {.groups = two_pools, .flavor_spec = "nodeLabels: {pool: ci}", .unreadable = &Facts::tekton_config},
       {.groups = two_pools, .unreadable = &Facts::tekton_config}},
      {"slots: note unknown; tekton: note unknown", "may read", {.unreadable = &Facts::flavors}},
      {"resource quotas: note unknown", "may read", {.unreadable = &Facts::resource_quotas}},
  };
  for (const Case& each : cases) {
    INFO("case " << &each - cases.data());
    const World world(each.provokes);
    CHECK(world.findings() == each.finding);
    CHECK_THAT(world.fixes(), Contains(each.fix));
    CHECK(World(each.twin).findings().empty());
  }
}

TEST_CASE("Argo's ConfigMap is the one that its controller names") {
  const auto [container, name] = GENERATE(table<std::string, std::string>({
      {R"({"args": ["--loglevel", "info"]})", "workflow-controller-configmap"},
      {R"({"args": ["--configmap", "mine"]})", "mine"},
      {R"({"command": ["workflow-controller", "--configmap=mine"]})", "mine"},
  }));
  JsonParser parser;
  CHECK(argo_config_name({.container = parser.parse(container)}) == name);
}

}  // namespace
}  // namespace gangway::cli
