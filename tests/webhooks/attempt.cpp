#include "tests/webhooks/attempt.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/model/settings/table.h"
#include "core/model/stored/names.h"
#include "core/objects/pod_edit.h"
#include "tests/core/cache/cluster.h"
#include "webhooks/review.h"

namespace gangway::test {
namespace {

using nlohmann::json;

json argo_template(Layout layout) {
  if (layout == Layout::kContainerSet)
    return {{"name", "main"}, {"containerSet", {{"containers", {{{"name", "first"}}, {{"name", "main"}}}}}}};
  json body{{"name", "main"}, {"container", json::object()}};
  if (layout == Layout::kSidecar) body["sidecars"] = {{{"name", "helper"}}};
  if (layout == Layout::kMemoized) body["memoize"] = {{"key", "k"}};
  return body;
}

json argo_pod(Layout layout) {
  json pod = json::parse(R"({"metadata": {"labels": {"workflows.argoproj.io/workflow": "run"},
    "annotations": {"workflows.argoproj.io/node-name": "run", "workflows.argoproj.io/node-id": "run"}}})");
  const json variables{{{"name", "ARGO_TEMPLATE"}, {"value", argo_template(layout).dump()}}};
  json& containers = pod["spec"]["containers"];
  if (layout == Layout::kInitless) {
    containers.push_back({{"name", "supervisor"}, {"env", variables}});
  } else {
    pod["spec"]["initContainers"] = {{{"name", "init"}, {"env", variables}}};
    containers.push_back({{"name", "wait"}});
  }
  if (layout == Layout::kContainerSet) containers.push_back({{"name", "first"}});
  containers.push_back({{"name", "main"}});
  if (layout == Layout::kSidecar) containers.push_back({{"name", "helper"}});
  return pod;
}

json tekton_pod(Layout layout) {
  json pod = json::parse(R"({"metadata": {"labels": {"tekton.dev/taskRun": "run"}, "annotations": {}},
    "spec": {"containers": [{"name": "step-main"}]}})");
  if (layout == Layout::kTektonSidecar) pod["spec"]["containers"].push_back({{"name", "sidecar-helper"}});
  return pod;
}

int exit_code(const json& container) { return container.value("/state/terminated/exitCode"_json_pointer, -1); }

}  // namespace

json disruption_target(const std::string& reason) {
  return {{"conditions", {{{"type", "DisruptionTarget"}, {"status", "True"}, {"reason", reason}}}}};
}

Attempt::Attempt(Layout layout, const std::string& on_eviction)
    : layout_(layout),
      now_(parse_time("2030-01-01T00:00:00Z").value_or(Time())),
      work_{is_argos() ? "main" : "step-main"},
      stored_(is_argos() ? argo_pod(layout) : tekton_pod(layout)) {
  if (layout == Layout::kContainerSet) work_.emplace_back("first");
  const json identity{{"apiVersion", is_argos() ? "argoproj.io/v1alpha1" : "tekton.dev/v1"},
                      {"kind", is_argos() ? "Workflow" : "TaskRun"}};
  json run = identity;
  run["metadata"] = {{"name", "run"}, {"namespace", "team"}, {"uid", "run-uid"}};
  if (!on_eviction.empty()) {
    run["metadata"]["labels"]["gangway.dev/on-eviction"] = on_eviction;
    apply(Key::kOnEviction, on_eviction, policy_);
  }
  run["spec"] = is_argos() ? json{{"entrypoint", "main"}, {"templates", {argo_template(layout)}}}
                           : json::parse(R"({"taskSpec": {"steps": [{"name": "main"}]}})");
  load(cache_, "{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {gangway.dev/enabled: 'true'}}}");
  load(cache_, run.dump());

  json owner = identity;
  owner.update({{"name", "run"}, {"uid", "run-uid"}, {"controller", true}});
  stored_.merge_patch(json::parse(R"({"apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": "node"},
    "metadata": {"name": "run-pod", "namespace": "team", "uid": "pod", "labels": {"gangway.dev/managed": "true"}},
    "status": {"phase": "Pending", "conditions": []}})"));
  stored_["metadata"]["ownerReferences"] = json::array({owner});
}

void Attempt::delete_pod(int grace_seconds) {
  stored_["metadata"]["deletionTimestamp"] = format_time(now_ + std::chrono::seconds(grace_seconds));
  stored_["metadata"]["deletionGracePeriodSeconds"] = grace_seconds;
}

void Attempt::add_condition(const std::string& type, const std::string& reason) {
  json status = stored_["status"];
  status["conditions"] = {{{"type", type}, {"status", "True"}, {"reason", reason}}};
  write_status(std::move(status));
}

void Attempt::mark_as_stopped(Cause cause) {
  JsonParser parser;
  const JsonView pod = parser.parse(stored_.dump());
  stored_ = stored_.patch(json::parse(PodEdit().stop(stop_for({cause, "why"}, policy_)).as_json_patch(pod).text()));
}

void Attempt::expire() { stored_["spec"]["activeDeadlineSeconds"] = 1; }

void Attempt::reach_argos_deadline() {
  stored_["spec"]["containers"][0]["env"].push_back({{"name", "ARGO_DEADLINE"}, {"value", format_time(now_)}});
}

void Attempt::set_state(const std::string& container, const json& state) {
  for (json& each : containers_) {
    if (each["name"] == container) each["state"] = state;
  }
}

void Attempt::start() {
  for (const json& each : stored_["spec"]["containers"])
    containers_.push_back({{"name", each["name"]}, {"state", {{"running", {{"startedAt", format_time(now_)}}}}}});
}

void Attempt::exit(const std::string& container, int code, const std::string& reason) {
  const std::string time = format_time(now_);
  set_state(container,
            {{"terminated", {{"exitCode", code}, {"reason", reason}, {"startedAt", time}, {"finishedAt", time}}}});
}

void Attempt::exit_work(int code, const std::string& reason) {
  for (const std::string& container : work_) exit(container, code, reason);
}

// An engine's own container ends well, and a sidecar does not handle the signal.
void Attempt::exit_the_rest() {
  for (const json& each : json(containers_)) {
    const auto name = each["name"].get<std::string>();
    if (exit_code(each) < 0) exit(name, name.ends_with("helper") ? kExitTerminated : 0, "");
  }
}

void Attempt::report(bool has_sandbox) {
  json status = stored_["status"];
  status.update({{"phase", "Running"}, {"containerStatuses", containers_}});
  if (!has_sandbox) status["conditions"].push_back({{"type", "PodReadyToStartContainers"}, {"status", "False"}});
  write_status(std::move(status));
}

void Attempt::report_last(const json& changes) {
  const bool all_well =
      std::all_of(containers_.begin(), containers_.end(), [](const json& each) { return exit_code(each) == 0; });
  json status = stored_["status"];
  status.update({{"phase", all_well ? "Succeeded" : "Failed"}, {"containerStatuses", containers_}});
  status.merge_patch(changes);
  write_status(std::move(status));
}

void Attempt::write_status(json status) {
  json written = stored_;
  written["status"] = std::move(status);
  const json request{
      {"uid", "1"}, {"operation", "UPDATE"}, {"subResource", "status"}, {"object", written}, {"oldObject", stored_}};
  const json body{{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}};
  const json response = json::parse(review(Hook::kMutate, body.dump(), cache_, now_).body)["response"];
  stored_ = written.patch(json::parse(base64_decode(response.value("patch", base64_encode("[]"))).value_or("")));
  for (const json& each : stored_["status"].value("containerStatuses", json::array()))
    showed_success_ |= exit_code(each) == 0 && std::ranges::count(work_, each["name"].get<std::string>()) > 0;
}

std::string Attempt::result() const {
  const json& status = stored_["status"];
  const json& annotations = stored_["metadata"]["annotations"];
  const auto cause = json::parse(annotations.value(mark::kStop, "{}")).value("cause", "");
  const auto with_cause = [&](const char* word) { return cause.empty() ? word : fmt::format("{}: {}", word, cause); };
  if (status["phase"] == "Pending" && annotations.contains(mark::kEnded)) return with_cause("runs again");
  if (status["phase"] == "Pending" || status["phase"] == "Running") return "has not ended";
  // Both engines go by the step's own containers where nothing else has failed the pod.
  const json containers = status.value("containerStatuses", json::array());
  const auto is_well = [](const json& each) {
    return exit_code(each) == 0 || each["name"].get<std::string>().ends_with("helper");
  };
  const bool is_excused = !status.contains("reason") && !status.contains("message") && !containers.empty() &&
                          std::all_of(containers.begin(), containers.end(), is_well);
  return status["phase"] == "Succeeded" || is_excused ? "succeeds" : with_cause("fails");
}

}  // namespace gangway::test
