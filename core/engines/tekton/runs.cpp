#include "core/engines/tekton/runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/engines/tekton/catalog.h"
#include "core/engines/tekton/expand.h"
#include "core/engines/tekton/names.h"
#include "core/engines/tekton/record.h"
#include "core/engines/tekton/task.h"
#include "core/engines/tekton/timeouts.h"

namespace gangway::tekton {
namespace {

Run start(JsonView object, const Library& library) {
  // Besides the hold, every value of spec.status is a way to stop.
  const auto wish = object["spec"]["status"].str();
  const bool held = wish.ends_with("RunPending");
  Run run = start_run(object, held, library.allowance());
  run.managed_elsewhere = is_managed_elsewhere(object);
  run.can_hold = !run.managed_elsewhere && !object["status"]["startTime"] && !object["status"]["retriesStatus"] &&
                 (held || wish.empty());
  run.noticed = object["status"]["conditions"].size() > 0;
  run.ready = true;
  run.ended_at = parse_time(object["status"]["completionTime"].str()).value_or(Time());
  run.result = result_of(object);
  run.stopping = !held && !wish.empty();
  run.ended = has_ended(progress_of(object)) || object["metadata"]["deletionTimestamp"];
  return run;
}

// `run` is absent for a template. `context` is how variables name the run's kind.
Variables run_variables(JsonView run, JsonView spec, std::string_view context) {
  Variables variables;
  for (const std::string_view field : {"name", "namespace", "uid"}) {
    const JsonView value = run["metadata"][field];
    if (value) variables.set(fmt::format("context.{}.{}", context, field), value.text());
  }
  variables.set_params(spec["params"], "default", variables);
  variables.set_params(run["spec"]["params"], "value", variables);
  return variables;
}

// A resolver that looks an object up by name is given it as a parameter.
void add_origin(JsonView reference, Run& run) {
  if (reference["name"]) run.origins.push_back(reference["name"].text());
  for (const JsonView param : reference["params"].items()) {
    if (param["name"].str() == "name") run.origins.push_back(param["value"].text());
  }
}

using SettingsReader = std::function<Settings(JsonView metadata)>;

SettingsReader reader_with(const Variables& variables, bool final) {
  return [fill = variables.substitute(), final](JsonView metadata) {
    return final ? read_final_settings(metadata, fill) : read_settings(metadata, fill);
  };
}

Settings read_own_settings(JsonView object, const Referenced& origin, const Catalog& catalog,
                           const SettingsReader& read) {
  const JsonView own = object["metadata"];
  Settings settings = read(own);
  // Tekton copies the origin's metadata to the run, where the origin's annotation would beat the run's own label.
  for (const JsonView from : {origin.settings.value_or(JsonView()), origin.object["metadata"]}) {
    for (const auto [name, value] : own["labels"].members()) {
      const auto key = find_key(name);
      const JsonView theirs = from["annotations"][name];
      const bool copied = theirs && theirs.str() == own["annotations"][name].str();
      if (key && copied && from["labels"][name].str() != value.str()) settings.set(*key, value.text());
    }
  }
  // Tekton makes that copy when the run starts, so from an origin that may have been edited while the run was held. The
  // settings that steps inherit are left alone: people change those on a run by hand.
  if (const auto submitted = catalog.submitted_settings()) {
    for (const Setting& live : read(origin.object["metadata"])) {
      const Setting* ours = settings.find(live.key);
      if (!is_inherited(live.key) && ours != nullptr && *ours == live && submitted->find(live.key) == nullptr)
        settings.erase(live.key);
    }
  }
  return settings;
}

Settings inherited_only(const Settings& settings) {
  Settings kept;
  for (const Setting& setting : settings) {
    if (is_inherited(setting.key)) kept.set(setting.key, setting.value);
  }
  return kept;
}

// The step is the whole run, and a run can wait for a slot before its clock starts. So it takes the Task's over.
std::shared_ptr<const Template> lift_scope(Template spec, Run& run) {
  Settings rest = inherited_only(spec.settings);
  for (const Setting& setting : spec.settings) {
    if (is_inherited(setting.key)) continue;
    const Setting* runs = run.settings.find(setting.key);
    // A Task's key stays a template's, as it is in a pipeline. Tekton copies it to the TaskRun, which has not set it.
    if (setting.key >= Key::kConcurrencyKey) {
      rest.set(setting.key, setting.value);
      if (setting.key == Key::kConcurrencyKey && runs != nullptr && *runs == setting) run.settings.erase(setting.key);
      continue;
    }
    (setting.value && (runs == nullptr || *runs == setting) ? run.settings : rest).set(setting.key, setting.value);
  }
  spec.settings = std::move(rest);
  return std::make_shared<const Template>(std::move(spec));
}

void read_pipeline_run(JsonView object, Catalog& catalog, Run& run) {
  Pipeline pipeline{.spec = object["spec"], .pointer = "/spec", .metadata = object["metadata"]};
  Referenced origin;
  if (run.ref.kind == "Pipeline") {
    run.origins = {run.ref.name};
  } else {
    const JsonView reference = object["spec"]["pipelineRef"];
    const JsonView stored = object["status"]["pipelineSpec"];
    const JsonView embedded = object["spec"]["pipelineSpec"];
    origin = catalog.load("Pipeline", reference, run_variables(object, {}, "pipelineRun"), !stored);
    // Once the spec is stored, the run has a copy of the Pipeline's metadata.
    pipeline = {object, embedded ? embedded : origin.object["spec"], embedded ? "/spec/pipelineSpec" : "",
                stored ? JsonView() : origin.object["metadata"]};
    if (stored) pipeline.spec = stored;
    add_origin(reference, run);
  }

  Variables variables = run_variables(pipeline.run, pipeline.spec, "pipelineRun");
  if (!run.origins.empty()) variables.set("context.pipeline.name", run.origins.front());
  const SettingsReader read = reader_with(variables, pipeline.run["metadata"]["creationTimestamp"] && pipeline.spec);
  run.settings = read_own_settings(object, origin, catalog, read);
  // A pipeline within a pipeline gets a copy of the outer run's metadata, and would wait for the slot that that holds.
  if (controller_of(object)["kind"].str() == "PipelineRun") run.settings = inherited_only(run.settings);
  run.settings.inherit(read(origin.settings.value_or(JsonView())));

  const JsonView spec = pipeline.run["spec"];
  run.pod_priority_class = variables.fill(shared_pod_template(pipeline.run)["priorityClassName"].str()).value_or("");
  run.timeout = read_timeout(spec["timeouts"]["pipeline"]);
  run.deadline = deadline_of(object["status"]["startTime"], spec["timeouts"]["pipeline"]);
  run.default_timeout = kept_timeout(pipeline.run);
  run.begun = parse_time(object["status"]["startTime"].str());
  try {
    expand(pipeline, catalog, variables, run);
  } catch (const InputError& error) {
    run.give_up(error.what());
  }
  // A graceful stop lets the tasks that were made run on, and they must still wait for their slots.
  const auto runs_on = [](const Node& node) {
    return !node.exit && !node.instance.empty() && !has_ended(node.progress);
  };
  if (spec["status"].str() == "StoppedRunFinally" && std::ranges::any_of(run.nodes, runs_on)) run.stopping = false;
  run.missing = catalog.missing();
  run.seal();
}

void read_task_run(JsonView object, Catalog& catalog, Run& run) {
  const JsonView task_run = run.ref.kind == "TaskRun" ? object : JsonView();
  const JsonView spec = task_run["spec"];
  const JsonView stored = object["status"]["taskSpec"];
  const Referenced origin = task_run
                                ? catalog.load("Task", spec["taskRef"], run_variables(object, {}, "taskRun"), !stored)
                                : Referenced{object, object["metadata"]};
  add_origin(task_run ? spec["taskRef"] : object["metadata"], run);

  TaskUse use{.name = run.origins.empty() ? run.ref.name : run.origins.front(),
              .body = spec["taskSpec"] ? spec["taskSpec"] : origin.object["spec"],
              .metadata = {origin.settings.value_or(JsonView())},
              .propagated = {object["metadata"], stored ? JsonView() : origin.object["metadata"]},
              .overrides = spec};
  if (stored) use.body = stored;
  use.default_timeout = true;
  use.final = task_run["metadata"]["creationTimestamp"] && use.body;
  const Variables variables = run_variables(task_run, use.body, "taskRun");
  run.settings = read_own_settings(object, origin, catalog, reader_with(variables, use.final));
  // A custom task may hand a copy of its run's metadata on, and that run holds the slots.
  if (controller_of(object)["kind"].str() == "CustomRun") run.settings = inherited_only(run.settings);
  run.pod_priority_class = variables.fill(spec["podTemplate"]["priorityClassName"].str()).value_or("");
  run.missing = catalog.missing();

  Node node{.kind = Node::Kind::kStep, .path = task_path(""), .name = use.name};
  node.spec = lift_scope(*TaskReader(use).read(variables), run);
  // Tekton takes the start time back while a pod is refused.
  if (!run.can_hold || is_refused(object)) read_record(object, node, run);
  run.add(kRoot, std::move(node));
  run.seal();
}

void read_into(JsonView object, Catalog& catalog, Run& run) {
  (run.ref.kind.starts_with("Pipeline") ? read_pipeline_run : read_task_run)(object, catalog, run);
}

}  // namespace

Run read_run(JsonView object, const Library& library) {
  Run run = start(object, library);
  Catalog catalog(object, run.ref, library);
  read_into(object, catalog, run);
  return run;
}

std::string template_settings(JsonView object, const Library& library) {
  Run run = start(object, library);
  Catalog catalog(object, run.ref, library);
  read_into(object, catalog, run);
  return catalog.template_settings();
}

}  // namespace gangway::tekton
