#include "core/engines/tekton/tekton.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "core/engines/tekton/advice.h"
#include "core/engines/tekton/names.h"
#include "core/engines/tekton/record.h"
#include "core/engines/tekton/runs.h"
#include "core/engines/tekton/timeouts.h"
#include "core/engines/tekton/variables.h"
#include "core/model/stored/names.h"

namespace gangway::tekton {
namespace {

constexpr std::string_view kGroup = "tekton.dev";
constexpr std::string_view kApiVersion = "tekton.dev/v1";
constexpr std::array<std::string_view, 2> kPodSelectors{
    "tekton.dev/taskRun", "app.kubernetes.io/component=affinity-assistant,tekton.dev/pipelineRun,!tekton.dev/taskRun"};
constexpr std::array<ApiKind, 4> kKinds{{{kGroup, "v1", "PipelineRun", "pipelineruns", true, true},
                                         {kGroup, "v1", "TaskRun", "taskruns", true, true},
                                         {kGroup, "v1", "Pipeline", "pipelines"},
                                         {kGroup, "v1", "Task", "tasks"}}};

bool is_tektons(JsonView owner, std::string_view kind) {
  return owner["kind"].str() == kind && owner["apiVersion"].str().starts_with("tekton.dev/");
}

RunRef labelled_run(JsonView pod) {
  const JsonView labels = pod["metadata"]["labels"];
  return {std::string(kApiVersion), "PipelineRun", pod["metadata"]["namespace"].text(),
          labels[label::kPipelineRun].text(), labels[label::kPipelineRunUid].text()};
}

bool is_labelled_as_part(JsonView labels) {
  return labels[label::kPipelineRun] && labels[label::kPipelineRunUid] && labels[label::kPipelineTask];
}

bool is_labelled_as_assistant(JsonView labels) {
  return labels[label::kPipelineRun] && labels["app.kubernetes.io/component"].str() == "affinity-assistant";
}

// Tekton gives the affinity assistant the name of its run, but not the UID.
std::optional<Origin> assistant_origin(JsonView pod) {
  const JsonView labels = pod["metadata"]["labels"];
  if (controller_of(pod)["kind"].str() != "StatefulSet" || !is_labelled_as_assistant(labels)) return std::nullopt;
  return Origin{.run = shared(labelled_run(pod)), .helper = true, .engine = &engine()};
}

bool is_step(std::string_view container) { return container.starts_with("step-"); }

void mention_each(JsonView list, const std::string& path, std::string_view below, std::vector<Mention>& mentions) {
  int index = 0;
  for (const JsonView entry : list.items()) {
    mentions.push_back({fmt::format("{}[{}].{}{}metadata", path, index++, below, below.empty() ? "" : "."),
                        (below.empty() ? entry : entry[below])["metadata"]});
  }
}

// A reason that says more than "Error", such as OOMKilled, stays.
void give_as_reason(const std::string& message, nlohmann::json& container_statuses) {
  const nlohmann::json::json_pointer reason("/state/terminated/reason");
  for (nlohmann::json& status : container_statuses) {
    if (status.value(reason, "") == "Error") status[reason] = message;
  }
}

class Tekton final : public Engine {
 public:
  [[nodiscard]] std::span<const ApiKind> kinds() const override { return kKinds; }
  [[nodiscard]] std::span<const std::string_view> pod_selectors() const override { return kPodSelectors; }

  [[nodiscard]] std::optional<Origin> origin_of(JsonView pod) const override {
    const JsonView owner = controller_of(pod);
    const JsonView metadata = pod["metadata"];
    const JsonView labels = metadata["labels"];
    if (const JsonView task_run = labels[kPodSelectors[0]]; task_run && !owner)
      return origin_of_stray(pod, {std::string(kApiVersion), "TaskRun", "", task_run.text()}, *this);
    if (!is_tektons(owner, "TaskRun")) return assistant_origin(pod);
    // The watch would never show it.
    if (!labels[kPodSelectors[0]]) return std::nullopt;
    const auto task_run = owner["name"].text();
    Origin origin{.run = shared({std::string(kApiVersion), "TaskRun", metadata["namespace"].text(), task_run,
                                 owner["uid"].text()}),
                  .path = task_path(""),
                  .instance = metadata["name"].text(),
                  .first_attempt = metadata["name"].str() == pod_name(task_run, 0),
                  .engine = this};
    if (is_labelled_as_part(labels)) {
      const auto task = labels[label::kPipelineTask].str();
      origin.run = shared(labelled_run(pod));
      origin.path = task_path(task, matrix_item(task_run, origin.run->name, task));
      origin.exit = labels[label::kMemberOf].str() == "finally";
    }
    origin.work = read_work(pod, is_step);
    origin.only_sidecars_failed = pod["status"]["phase"].str() == "Failed" && pod["status"]["reason"].str().empty() &&
                                  origin.work.state == Work::State::kSucceeded;
    return origin;
  }

  [[nodiscard]] bool is_steps_own(JsonView /*pod*/, std::string_view container) const override {
    return is_step(container);
  }

  [[nodiscard]] bool makes_helpers(JsonView object) const override {
    return object["kind"].str() == "StatefulSet" && is_labelled_as_assistant(object["metadata"]["labels"]) &&
           is_labelled_as_assistant(object["spec"]["template"]["metadata"]["labels"]);
  }

  // A TaskRun's pod has only the labels to go by, so they must agree with the owner.
  [[nodiscard]] std::optional<std::string> part_of(JsonView object) const override {
    const JsonView owner = controller_of(object);
    const JsonView labels = object["metadata"]["labels"];
    const bool is_part = object["kind"].str() == "TaskRun" && is_tektons(owner, "PipelineRun") &&
                         is_labelled_as_part(labels) && labels[label::kPipelineRunUid].str() == owner["uid"].str();
    return is_part ? std::optional(owner["uid"].text()) : std::nullopt;
  }

  [[nodiscard]] bool forgets_ends() const override { return true; }

  [[nodiscard]] std::optional<RunRef> former_owner(JsonView object) const override {
    const bool was_part = object["kind"].str() == "TaskRun" && is_labelled_as_part(object["metadata"]["labels"]) &&
                          object["metadata"]["name"] && object["metadata"]["ownerReferences"].size() == 0;
    return was_part ? std::optional(labelled_run(object)) : std::nullopt;
  }

  // Tekton finds a run's TaskRuns by their names, so it would wait for this one in any case.
  [[nodiscard]] nlohmann::json adoption_patch(const Run* run) const override {
    nlohmann::json patch = run != nullptr && (run->ended || run->stopping) ? stop_patch("TaskRun", ExitHandlers::kSkip)
                                                                           : nlohmann::json::object();
    patch["metadata"]["labels"][label::kPipelineRunUid] = run != nullptr ? nlohmann::json(run->ref.uid) : nullptr;
    if (run == nullptr) return patch;
    patch["metadata"]["ownerReferences"].push_back({{"apiVersion", kApiVersion},
                                                    {"kind", "PipelineRun"},
                                                    {"name", run->ref.name},
                                                    {"uid", run->ref.uid},
                                                    {"controller", true}});
    return patch;
  }

  [[nodiscard]] nlohmann::json kept_from(JsonView before, JsonView replacement) const override {
    nlohmann::json kept = nlohmann::json::object();
    const auto keep = [&](const char* field) {
      if (before["spec"][field]) kept["spec"][field] = nlohmann::json::parse(before["spec"][field].dump());
    };
    // A pending status is a hold, which its author may lift.
    if (!replacement["spec"]["status"] && !before["spec"]["status"].str().ends_with("Pending")) keep("status");
    keep_metadata(before, replacement, "tekton.dev/", kept);
    if (kept_timeout(before) && !has_own_timeout(replacement)) {
      keep("timeout");
      keep("timeouts");
    }
    return kept;
  }

  [[nodiscard]] std::string trim(JsonView object) const override {
    return part_of(object) ? trim_part(object) : Engine::trim(object);
  }

  [[nodiscard]] Run read_run(JsonView object, const Library& library) const override {
    return tekton::read_run(object, library);
  }

  // A PipelineRun's TaskRuns take their settings from that run.
  [[nodiscard]] std::string template_settings(JsonView object, const Library& library) const override {
    return part_of(object) ? "" : tekton::template_settings(object, library);
  }

  [[nodiscard]] JsonPatch take_over_timeout(JsonView object, std::optional<Duration> configured) const override {
    return tekton::take_over_timeout(object, configured);
  }

  [[nodiscard]] std::vector<Mention> mentions(JsonView object) const override {
    std::vector<Mention> found{{"metadata", object["metadata"]}};
    const JsonView spec = object["spec"];
    const bool embedded = static_cast<bool>(spec["pipelineSpec"]);
    for (const std::string_view list : {"tasks", "finally"}) {
      mention_each((embedded ? spec["pipelineSpec"] : spec)[list],
                   fmt::format("spec.{}{}", embedded ? "pipelineSpec." : "", list), "taskSpec", found);
    }
    mention_each(spec["taskRunSpecs"], "spec.taskRunSpecs", "", found);
    std::erase_if(found, [](const Mention& mention) { return !mention.metadata; });
    return found;
  }

  [[nodiscard]] bool has_variables(std::string_view text) const override { return tekton::has_variables(text); }

  [[nodiscard]] std::vector<Finding> advise(JsonView object, const Run& run, const Site& site) const override {
    return tekton::advise(object, run, site);
  }

  [[nodiscard]] bool fails_lost_pods() const override { return false; }

  [[nodiscard]] nlohmann::json failed_status(JsonView stored, JsonView written, const Stop& stop,
                                             Time /*now*/) const override {
    nlohmann::json status{{"phase", "Failed"}, {"message", stop.message}};
    // The kubelet gives no times for the end of a container that never started. Tekton would copy that end into the
    // TaskRun, whose schema refuses it, and so would never record the failure.
    const JsonView containers = stored["status"]["containerStatuses"];
    bool all_started = containers.size() > 0;
    for (const JsonView container : containers.items()) all_started &= !container["state"]["waiting"];
    for (const JsonView container : written["status"]["containerStatuses"].items())
      all_started &= container["state"]["terminated"]["reason"].str() != "ContainerStatusUnknown";
    status["containerStatuses"] = all_started ? without_successes(written, is_step)
                                              : nlohmann::json::parse(containers ? containers.dump() : "[]");
    // Tekton shows a pod's message only for an eviction, but the kubelet removes an evicted pod's logs. Tekton also
    // shows a failed container's reason, so a pod that has logs to keep says it there.
    if (!all_started || written["metadata"]["deletionTimestamp"]) {
      status["reason"] = "Evicted";
      return status;
    }
    give_as_reason(stop.message, status["containerStatuses"]);
    if (const JsonView init = written["status"]["initContainerStatuses"])
      give_as_reason(stop.message, status["initContainerStatuses"] = nlohmann::json::parse(init.dump()));
    return status;
  }

  // A TaskRun is an object of its own, and can be left running when its PipelineRun has ended or is gone.
  [[nodiscard]] bool steps_outlive_run() const override { return true; }

  // A cancellation stands in the same field, so this is right only for the version of the run that was read.
  [[nodiscard]] nlohmann::json hold_patch(std::string_view kind, bool held) const override {
    return {{"spec", {{"status", held ? nlohmann::json(fmt::format("{}Pending", kind)) : nlohmann::json()}}}};
  }

  [[nodiscard]] nlohmann::json stop_patch(std::string_view kind, ExitHandlers handlers) const override {
    const char* of_pipeline = handlers == ExitHandlers::kRun ? "CancelledRunFinally" : "Cancelled";
    return {{"spec", {{"status", kind == "TaskRun" ? "TaskRunCancelled" : of_pipeline}}}};
  }
};

}  // namespace

const Engine& engine() {
  static const Tekton tekton;
  return tekton;
}

}  // namespace gangway::tekton
