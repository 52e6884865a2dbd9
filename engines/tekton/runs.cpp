#include "engines/tekton/runs.h"

#include <fmt/core.h>

#include <algorithm>

#include "engines/tekton/catalog.h"
#include "engines/tekton/expand.h"
#include "engines/tekton/names.h"
#include "engines/tekton/record.h"
#include "engines/tekton/task.h"

namespace gangway::tekton {
namespace {

Run start(JsonView object) {
  // Besides the hold, every value of spec.status is a way to stop.
  const auto wish = object["spec"]["status"].str();
  const bool held = wish.ends_with("RunPending");
  Run run = start_run(object, held);
  run.can_hold = !object["status"]["startTime"] && !object["status"]["retriesStatus"] && (held || wish.empty());
  run.ready = true;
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

Settings read_own_settings(JsonView object, JsonView origin, const Substitute& fill) {
  const JsonView own = object["metadata"];
  Settings settings = read_settings(own, fill);
  // Tekton copies the origin's metadata to the run, where the origin's annotation would beat the run's own label.
  for (const auto [name, value] : own["labels"].members()) {
    const auto key = find_key(name);
    const JsonView theirs = origin["metadata"]["annotations"][name];
    const bool copied = theirs && theirs.str() == own["annotations"][name].str();
    if (key && copied && origin["metadata"]["labels"][name].str() != value.str()) settings.set(*key, value.text());
  }
  return settings;
}

Substitute filler(const Variables& variables, bool final) {
  return [&variables, final](std::string_view text) {
    const Text filled = variables.fill(text);
    return filled || !final ? filled : std::string(text);
  };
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
    (setting.value && (runs == nullptr || *runs == setting) ? run.settings : rest).set(setting.key, setting.value);
  }
  spec.settings = std::move(rest);
  return std::make_shared<const Template>(std::move(spec));
}

}  // namespace

Run read_pipeline_run(JsonView object, const Library& library) {
  Run run = start(object);
  Catalog catalog(run.ref, library);
  Pipeline pipeline{.spec = object["spec"], .pointer = "/spec"};
  JsonView origin;
  if (run.ref.kind == "Pipeline") {
    run.origins = {run.ref.name};
  } else {
    const JsonView reference = object["spec"]["pipelineRef"];
    const JsonView stored = object["status"]["pipelineSpec"];
    const JsonView embedded = object["spec"]["pipelineSpec"];
    origin = catalog.load("Pipeline", reference, reference["name"].text(), !stored);
    pipeline = {object, embedded ? embedded : origin["spec"], embedded ? "/spec/pipelineSpec" : ""};
    if (stored) pipeline.spec = stored;
    add_origin(reference, run);
  }

  Variables variables = run_variables(pipeline.run, pipeline.spec, "pipelineRun");
  if (!run.origins.empty()) variables.set("context.pipeline.name", run.origins.front());
  const Substitute fill = filler(variables, pipeline.run["metadata"]["creationTimestamp"] && pipeline.spec);
  run.settings = read_own_settings(object, origin, fill);
  // A pipeline within a pipeline gets a copy of the outer run's metadata, and would wait for the slot that that holds.
  if (controller_of(object)["kind"].str() == "PipelineRun") run.settings = inherited_only(run.settings);
  run.settings.inherit(read_settings(origin["metadata"], fill));

  const JsonView spec = pipeline.run["spec"];
  run.pod_priority_class = spec["taskRunTemplate"]["podTemplate"]["priorityClassName"].text();
  run.timeout = read_timeout(spec["timeouts"]["pipeline"]);
  run.deadline = deadline_of(object["status"]["startTime"], spec["timeouts"]["pipeline"]);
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
  return run;
}

Run read_task_run(JsonView object, const Library& library) {
  Run run = start(object);
  Catalog catalog(run.ref, library);
  const JsonView task_run = run.ref.kind == "TaskRun" ? object : JsonView();
  const JsonView spec = task_run["spec"];
  const JsonView stored = object["status"]["taskSpec"];
  const JsonView origin =
      task_run ? catalog.load("Task", spec["taskRef"], spec["taskRef"]["name"].text(), !stored) : object;
  add_origin(task_run ? spec["taskRef"] : object["metadata"], run);

  TaskUse use{.name = run.origins.empty() ? run.ref.name : run.origins.front(),
              .body = spec["taskSpec"] ? spec["taskSpec"] : origin["spec"],
              .metadata = {origin["metadata"]},
              .overrides = spec,
              .timeout = read_timeout(spec["timeout"])};
  if (stored) use.body = stored;
  if (use.timeout == kDefaultTimeout) use.timeout.reset();
  use.final = task_run["metadata"]["creationTimestamp"] && use.body;
  const Variables variables = run_variables(task_run, use.body, "taskRun");
  run.settings = read_own_settings(object, origin, filler(variables, use.final));
  // A custom task may hand a copy of its run's metadata on, and that run holds the slots.
  if (controller_of(object)["kind"].str() == "CustomRun") run.settings = inherited_only(run.settings);
  run.pod_priority_class = spec["podTemplate"]["priorityClassName"].text();
  run.missing = catalog.missing();

  Node node{.kind = Node::Kind::kStep, .path = task_path(""), .name = use.name};
  node.spec = lift_scope(*TaskReader(use).read(variables), run);
  if (!run.can_hold) read_record(object, node, run);
  run.add(kRoot, std::move(node));
  run.seal();
  return run;
}

}  // namespace gangway::tekton
