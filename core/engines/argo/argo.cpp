#include "core/engines/argo/argo.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/engines/argo/advice.h"
#include "core/engines/argo/calls.h"
#include "core/engines/argo/node_name.h"
#include "core/engines/argo/patches.h"
#include "core/engines/argo/pod_status.h"
#include "core/engines/argo/variables.h"
#include "core/engines/argo/workflow.h"

namespace gangway::argo {
namespace {

constexpr std::string_view kGroup = "argoproj.io";
constexpr std::string_view kWorkflowLabel = "workflows.argoproj.io/workflow";
// With ARGO_POD_STATUS_CAPTURE_FINALIZER. Argo would remove it only minutes after the pod's last change.
constexpr std::string_view kStatusFinalizer = "workflows.argoproj.io/status";
constexpr std::string_view kReportIsComplete = "workflows.argoproj.io/report-outputs-completed";
constexpr std::size_t kLongestItem = 40;
constexpr std::array<std::string_view, 1> kPodSelectors{kWorkflowLabel};
constexpr std::array<ApiKind, 4> kKinds{
    {{kGroup, "v1alpha1", "Workflow", "workflows", true, true},
     {kGroup, "v1alpha1", "WorkflowTemplate", "workflowtemplates"},
     {kGroup, "v1alpha1", "ClusterWorkflowTemplate", "clusterworkflowtemplates", false},
     {kGroup, "v1alpha1", "CronWorkflow", "cronworkflows"}}};

bool is_argos(JsonView owner, std::string_view kind) {
  return owner["kind"].str() == kind && owner["apiVersion"].str().starts_with("argoproj.io/");
}

JsonView owner_of(JsonView pod) {
  if (const JsonView owner = controller_of(pod); is_argos(owner, "Workflow")) return owner;
  for (const JsonView owner : pod["metadata"]["ownerReferences"].items()) {
    if (is_argos(owner, "WorkflowArtifactGCTask")) return owner;
  }
  return {};
}

void mention_template(JsonView body, const std::string& path, std::vector<Mention>& mentions) {
  mentions.push_back({path + ".metadata", body["metadata"]});
  for (const Call& call : calls_of(body, "")) {
    if (!call.body["inline"]) continue;
    const auto index = call.pointer.substr(call.pointer.rfind('/') + 1);
    const auto list = call.group.empty() ? "dag.tasks" : "steps" + call.group;
    mention_template(call.body["inline"], fmt::format("{}.{}[{}].inline", path, list, index), mentions);
  }
}

class Argo final : public Engine {
 public:
  [[nodiscard]] std::span<const ApiKind> kinds() const override { return kKinds; }
  [[nodiscard]] std::span<const std::string_view> pod_selectors() const override { return kPodSelectors; }

  [[nodiscard]] std::optional<Origin> origin_of(JsonView pod) const override {
    const JsonView owner = owner_of(pod);
    const JsonView metadata = pod["metadata"];
    const JsonView labels = metadata["labels"];
    // A bare pod that a resource step creates has the owner, but not the label.
    if (!labels[kWorkflowLabel]) return std::nullopt;
    if (!owner)
      return origin_of_stray(pod, {"argoproj.io/v1alpha1", "Workflow", "", labels[kWorkflowLabel].text()}, *this);
    Origin origin{.run = shared({owner["apiVersion"].text(), owner["kind"].text(), metadata["namespace"].text(),
                                 owner["name"].text(), owner["uid"].text()}),
                  .exit = labels["workflows.argoproj.io/on-exit"].str() == "true",
                  .read = labels[kCompletedLabel].str() == "true",
                  .engine = this};
    const JsonView node = metadata["annotations"]["workflows.argoproj.io/node-name"];
    origin.helper = !node;
    if (origin.helper) return origin;
    NodeName name = parse_node_name(node.str(), origin.run->name);
    origin.path = std::move(name.path);
    origin.item = printable(name.item, kLongestItem);
    origin.first_attempt = name.first_attempt;
    origin.instance = metadata["annotations"]["workflows.argoproj.io/node-id"].text();
    if (has_finalizer(pod, kStatusFinalizer)) origin.finalizer = kStatusFinalizer;
    read_ending(pod, origin);
    return origin;
  }

  [[nodiscard]] bool is_steps_own(JsonView pod, std::string_view container) const override {
    return argo::is_steps_own(pod, container);
  }

  [[nodiscard]] Run read_run(JsonView object, const Library& library) const override {
    return read_workflow(object, library);
  }

  [[nodiscard]] std::vector<Mention> mentions(JsonView object) const override {
    std::vector<Mention> found{{"metadata", object["metadata"]}};
    JsonView spec = object["spec"];
    std::string path = "spec";
    if (spec["workflowSpec"]) {
      found.push_back({"spec.workflowMetadata", spec["workflowMetadata"]});
      spec = spec["workflowSpec"];
      path = "spec.workflowSpec";
    }
    found.push_back({path + ".podMetadata", spec["podMetadata"]});
    found.push_back({path + ".workflowMetadata", spec["workflowMetadata"]});
    found.push_back({path + ".templateDefaults.metadata", spec["templateDefaults"]["metadata"]});
    int index = 0;
    for (const JsonView body : spec["templates"].items())
      mention_template(body, fmt::format("{}.templates[{}]", path, index++), found);
    std::erase_if(found, [](const Mention& mention) { return !mention.metadata; });
    return found;
  }

  [[nodiscard]] bool has_variables(std::string_view text) const override { return argo::has_variables(text); }

  [[nodiscard]] std::vector<Finding> advise(JsonView object, const Run& run, const Site& site) const override {
    return argo::advise(object, run, site);
  }

  // Null, not false: with a workflowTemplateRef, Argo writes the run on every pass while the field has any value.
  [[nodiscard]] nlohmann::json hold_patch(std::string_view /*kind*/, bool held) const override {
    return {{"spec", {{"suspend", held ? nlohmann::json(true) : nlohmann::json()}}}};
  }

  [[nodiscard]] nlohmann::json stop_patch(std::string_view /*kind*/, ExitHandlers handlers) const override {
    return {{"spec", {{"shutdown", handlers == ExitHandlers::kRun ? "Stop" : "Terminate"}, {"suspend", nullptr}}}};
  }

  // Argo ignores Stop while a run waits for its locks, and on Terminate marks it as Succeeded.
  [[nodiscard]] nlohmann::json end_patch(Time now) const override {
    nlohmann::json patch;
    patch["metadata"]["labels"] = {{kCompletedLabel, "true"}, {"workflows.argoproj.io/phase", "Failed"}};
    patch["status"] = {{"phase", "Failed"},
                       {"finishedAt", format_time(now)},
                       {"message", "Stopped by Gangway before it had its locks"}};
    patch["status"]["conditions"].push_back({{"type", "Completed"}, {"status", "True"}});
    return patch;
  }

  [[nodiscard]] nlohmann::json message_patch(const std::string& message) const override {
    return {{"status", {{"message", message.empty() ? nlohmann::json() : nlohmann::json(message)}}}};
  }

  // `argo resubmit --memoized` names the run as the API server would, and brings nodes but no time of its start.
  [[nodiscard]] bool is_resubmission(JsonView object) const override {
    return object["status"]["nodes"].size() > 0 && !began_elsewhere(object);
  }

  [[nodiscard]] std::optional<Time> began_elsewhere(JsonView object) const override {
    const bool is_completed = object["metadata"]["labels"][kCompletedLabel].str() == "true";
    const auto started = parse_time(object["status"]["startedAt"].str());
    return is_completed ? started.value_or(Time()) : started;
  }

  [[nodiscard]] nlohmann::json kept_from(JsonView before, JsonView replacement) const override {
    return argo::kept_from(before, replacement);
  }

  [[nodiscard]] std::string template_settings(JsonView object, const Library& library) const override {
    return argo::template_settings(object, library);
  }

  [[nodiscard]] bool fails_lost_pods() const override { return true; }

  [[nodiscard]] bool believes_stopped_pods() const override { return true; }

  [[nodiscard]] nlohmann::json failed_status(JsonView stored, JsonView written, const Stop& stop,
                                             Time now) const override {
    return argo::failed_status(stored, written, stop, now);
  }

  [[nodiscard]] std::optional<ApiKind> report_kind() const override {
    return ApiKind{kGroup, "v1alpha1", "WorkflowTaskResult", "workflowtaskresults"};
  }

  [[nodiscard]] JsonPatch close_report(JsonView report) const override {
    JsonPatch patch;
    patch.merge(report, {{"metadata", {{"labels", {{kReportIsComplete, "true"}}}}}});
    return patch;
  }

  [[nodiscard]] JsonPatch reopen_report(JsonView report) const override {
    JsonPatch patch;
    patch.merge(report, {{"metadata", {{"labels", {{kReportIsComplete, "false"}}}}}, {"outputs", nullptr}});
    return patch;
  }

  [[nodiscard]] JsonPatch resume_patch(JsonView object, std::string_view instance, Time now) const override {
    return argo::resume_patch(object, instance, now);
  }
};

}  // namespace

const Engine& engine() {
  static const Argo argo;
  return argo;
}

}  // namespace gangway::argo
