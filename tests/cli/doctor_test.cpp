#include "cli/doctor.h"

#include <fmt/format.h>
#include <catch2/catch.hpp>

#include <deque>

#include "base/text.h"
#include "base/yaml.h"
#include "certs/x509.h"
#include "model/names.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

const Time kNow = *parse_time("2030-01-01T00:00:00Z");

std::string ca(Duration left) { return certs::make_ca(kNow - 24h * 30, 24h * 30 + left).certificate.pem; }

// An installation with no fault, which each case spoils in one way.
struct Setup {
  std::string mutating = "0-gangway";
  std::string second_mutating;
  bool validating = true;
  std::string bundle = ca(24h * 100);
  int ready = 2;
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
  std::string queue_spec = "stopPolicy: None";
  std::string check_controller = "kueue.x-k8s.io/multikueue";
  std::string second_resource = "memory";
  std::string argo_env = "{name: TRANSIENT_ERROR_PATTERN, value: 'no route|failed calling webhook'}";
  std::string objects;
  std::string forbidden;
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
    add("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q}, spec: {" + s.queue_spec +
        ", resourceGroups: [{flavors: [{resources: [{name: cpu}, {name: " + s.second_resource + "}]}]}]}}");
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
    facts_.deployments = {
        {one(fmt::format("{{metadata: {{labels: {{app.kubernetes.io/name: gangway}}}}, status: {{readyReplicas: {}}}}}",
                         s.ready)),
         one("{spec: {template: {spec: {containers: [{image: '" + s.kueue_image + "', args: [" + s.kueue_args +
             "]}]}}}}"),
         one("{spec: {template: {spec: {containers: [{image: workflow-controller, env: [" + s.argo_env + "]}]}}}}")},
        true,
        s.forbidden};
    facts_.kueue_config.items = {one("{data: {config.yaml: '{kind: Configuration, integrations: {frameworks: [" +
                                     s.frameworks + "]}, " + s.kueue_config + "}'}}")};
    facts_.admission_checks.items = {one("{metadata: {name: c}, spec: {controllerName: " + s.check_controller + "}}")};
    facts_.served_jobs = {{"batch", "Job", "jobs", "batch/job"}};
    facts_.account = "system/gangway";
    if (!s.lease.empty()) facts_.lease.items = {one("{spec: {" + s.lease + "}}")};
    facts_.denied = s.denied;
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

 private:
  JsonView one(const std::string& yaml) { return parsers_.emplace_back().parse(read_yaml(yaml).at(0).json); }

  void add(const std::string& yaml) {
    for (const auto& document : read_yaml(yaml)) {
      const JsonView object = parsers_.emplace_back().parse(document.json);
      cluster_.cache.apply(*find_source(object["apiVersion"].str(), object["kind"].str()), object);
    }
  }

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
      {"kueue: error recovery-timeout",
       {.kueue_config = "waitForPodsReady: {timeout: 8760h}"},
       {.kueue_config = "waitForPodsReady: {timeout: 8760h, recoveryTimeout: 0s}"}},
      {"kueue: error recovery-timeout",
       {.kueue_image = kNewKueue},
       {.kueue_image = kNewKueue, .kueue_config = "featureGates: {DisableWaitForPodsReady: true}"}},
      {"kueue: error recovery-timeout",
       {.kueue_image = kNewKueue, .kueue_args = "'--feature-gates=DisableWaitForPodsReady=false'"},
       {.kueue_image = kNewKueue, .kueue_args = "'--feature-gates=A=false,DisableWaitForPodsReady=true'"}},
      {"kueue: error pods-ready-timeout",
       {.kueue_image = kNewKueue, .kueue_config = "waitForPodsReady: {recoveryTimeout: 0s}"},
       {.kueue_image = kNewKueue, .kueue_config = "waitForPodsReady: {" + kHarmless + "}"}},
      {"kueue: warning pods-ready-timeout",
       {.tekton_served = false, .kueue_config = "waitForPodsReady: {timeout: 1h, recoveryTimeout: 0s}"}},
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
      {"queues: error slots-in-strict-fifo",
       {.queue_spec = strict, .second_resource = "gangway.dev/runs"},
       {.queue_spec = strict}},
      {"queues: warning multikueue",
       {.queue_spec = kChecked},
       {.queue_spec = kChecked, .check_controller = "kueue.x-k8s.io/provisioning-request"}},
      {"argo: warning transient-errors", {.argo_env = ""}},
      {"argo: warning transient-errors",
       {.argo_env = "{name: TRANSIENT_ERROR_PATTERN, value: timeout}"},
       {.argo_env = "{name: TRANSIENT_ERROR_PATTERN, value: '(?i)WEBHOOK'}"}},
      {"argo: note unknown", {.argo_env = "{name: TRANSIENT_ERROR_PATTERN, valueFrom: {}}"}},
      {"orphans: warning orphans", {.objects = kGatedPod}, {.objects = kGatedPod + kItsRun}},
      {"orphans: warning orphans", {.objects = kWorkload}, {.objects = kWorkload + kItsRun}},
      {"server: note unknown; kueue: note unknown; argo: note unknown", {.forbidden = "deployments is forbidden"}},
  };
  for (const Case& each : cases) {
    INFO("case " << &each - cases.data());
    CHECK(World(each.provokes).findings() == each.finding);
    CHECK(World(each.twin).findings().empty());
  }
}

}  // namespace
}  // namespace gangway::cli
