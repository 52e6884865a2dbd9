#include "core/engines/tekton/record.h"

#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/engines/tekton/names.h"
#include "core/engines/tekton/timeouts.h"
#include "core/model/kubernetes/resource_quota.h"
#include "core/model/stored/names.h"

namespace gangway::tekton {
namespace {

using nlohmann::json;

JsonView outcome_of(JsonView run) {
  for (const JsonView condition : run["status"]["conditions"].items()) {
    if (condition["type"].str() == "Succeeded") return condition;
  }
  return {};
}

// Other messages change often, and say nothing that the pod does not.
bool has_telling_message(JsonView task_run) {
  return progress_of(task_run) == Progress::kFailed || is_refused(task_run);
}

// The steps after the first that fails are skipped, and exit with 1.
JsonView first_failed_step(JsonView task_run) {
  for (const JsonView step : task_run["status"]["steps"].items()) {
    if (step["terminated"]["exitCode"].integer() > 0 && step["terminationReason"].str() != "Continued") return step;
  }
  return {};
}

void keep(JsonView from, std::initializer_list<const char*> fields, json& into) {
  for (const char* field : fields) {
    if (from[field]) into[field] = json::parse(from[field].dump());
  }
}

json trim_task(JsonView task) {
  json kept = json::object();
  keep(task, {"params"}, kept);
  keep(task["stepTemplate"], {"computeResources"}, kept["stepTemplate"]);
  for (const char* list : {"steps", "sidecars"}) {
    for (const JsonView container : task[list].items()) {
      keep(container, {"name", "computeResources"}, kept[list].emplace_back());
    }
  }
  return kept;
}

}  // namespace

std::string trim_part(JsonView task_run) {
  const JsonView metadata = task_run["metadata"];
  const JsonView status = task_run["status"];
  json part;
  keep(metadata, {"name", "creationTimestamp"}, part["metadata"]);
  for (const char* map : {"labels", "annotations"}) {
    for (const auto [key, value] : metadata[map].members()) {
      if (find_key(key) || key == label::kPipelineTask || key == mark::kDefaultTimeout ||
          key.starts_with("kueue.x-k8s.io/podset-"))
        part["metadata"][map][std::string(key)] = value.text();
    }
  }
  keep(task_run["spec"], {"timeout"}, part["spec"]);
  keep(status, {"startTime", "completionTime", "results"}, part["status"]);
  keep(outcome_of(task_run), {"type", "status", "reason"}, part["status"]["conditions"][0]);
  if (has_telling_message(task_run)) keep(outcome_of(task_run), {"message"}, part["status"]["conditions"][0]);
  if (const JsonView step = first_failed_step(task_run))
    keep(step["terminated"], {"exitCode"}, part["status"]["steps"][0]["terminated"]);
  part["status"]["retriesStatus"] = json::array_t(status["retriesStatus"].size());
  // An embedded Task is in the pipeline's spec already.
  if (task_run["spec"]["taskRef"] && status["taskSpec"]) part["status"]["taskSpec"] = trim_task(status["taskSpec"]);
  return to_text(part);
}

Progress progress_of(JsonView run) {
  const JsonView outcome = outcome_of(run);
  if (outcome["status"].str() == "True") return Progress::kSucceeded;
  if (outcome["status"].str() == "False") return Progress::kFailed;
  return outcome["reason"].str() == "Running" ? Progress::kRunning : Progress::kPending;
}

std::optional<RunResult> result_of(JsonView run) {
  if (!has_ended(progress_of(run))) return std::nullopt;
  return RunResult{progress_of(run) == Progress::kSucceeded, outcome_of(run)["message"].text()};
}

bool is_refused(JsonView task_run) { return is_refusal_for_now(outcome_of(task_run)["message"].str()); }

std::optional<Duration> read_timeout(JsonView timeout) {
  const auto duration = parse_duration(timeout.str());
  return duration > Duration(0) ? duration : std::nullopt;
}

std::optional<Time> deadline_of(JsonView since, JsonView timeout) {
  const auto start = parse_time(since.str());
  const auto duration = read_timeout(timeout);
  return start && duration ? std::optional(*start + *duration) : std::nullopt;
}

void read_record(JsonView task_run, Node& node, Run& run) {
  const JsonView status = task_run["status"];
  const auto name = task_run["metadata"]["name"].str();
  const std::size_t retries = status["retriesStatus"].size();
  node.progress = progress_of(task_run);
  node.retried = retries > 0;
  // Not status.podName, which is written only after the pod has been made.
  node.instance = pod_name(name, retries);
  node.wanted = parse_time(status["startTime"].str());
  node.deadline = deadline_of(status["startTime"], task_run["spec"]["timeout"]);
  if (has_telling_message(task_run)) node.message = outcome_of(task_run)["message"].text();
  if (const auto code = first_failed_step(task_run)["terminated"]["exitCode"].integer())
    node.exit_code = static_cast<int>(*code);
  if (const auto timeout = kept_timeout(task_run); timeout || run.default_timeout) {
    run.step_times[node.path] = {parse_time(task_run["metadata"]["creationTimestamp"].str()).value_or(Time()),
                                 has_ended(node.progress) ? parse_time(status["completionTime"].str()) : std::nullopt,
                                 node.spec->default_timeout ? timeout : std::nullopt};
  }
  for (std::size_t attempt = 0; attempt < retries; ++attempt) run.closed.insert(pod_name(name, attempt));
  if (has_ended(node.progress)) run.closed.insert(node.instance);
}

}  // namespace gangway::tekton
