#include "engines/argo/workflow.h"

#include <fmt/core.h>

#include <algorithm>

#include "engines/argo/catalog.h"
#include "engines/argo/expand.h"
#include "engines/argo/status.h"
#include "engines/argo/variables.h"

namespace gangway::argo {
namespace {

Variables read_globals(JsonView object, const Catalog& catalog) {
  Variables globals;
  const JsonView metadata = object["metadata"];
  for (const std::string_view field : {"name", "namespace", "uid"}) {
    if (metadata[field] && object["kind"].str() == "Workflow")
      globals.set(fmt::format("workflow.{}", field), metadata[field].text());
  }
  for (const std::string_view map : {"labels", "annotations"}) {
    for (const auto [key, value] : metadata[map].members())
      globals.set(fmt::format("workflow.{}.{}", map, key), value.text());
  }
  for (const JsonView spec : {catalog.base_spec(), catalog.own_spec()}) {
    for (const JsonView parameter : spec["arguments"]["parameters"].items()) {
      globals.set("workflow.parameters." + parameter["name"].text(),
                  parameter["value"] ? globals.fill(parameter["value"].text()) : std::nullopt);
    }
  }
  for (const JsonView parameter : object["status"]["outputs"]["parameters"].items()) {
    globals.set("workflow.outputs.parameters." + parameter["name"].text(), parameter["value"].text());
  }
  return globals;
}

Settings read_run_settings(JsonView object, const Catalog& catalog, const Variables& globals) {
  const Substitute fill = globals.substitute();
  // A stored Workflow has all the parameters that it will ever have.
  const bool final = object["kind"].str() == "Workflow" && object["metadata"]["creationTimestamp"];
  Settings settings;
  const auto inherit = [&](JsonView metadata) {
    settings.inherit(final ? read_final_settings(metadata, fill) : read_settings(metadata, fill));
  };
  settings.inherit(read_settings(catalog.own_spec()["podMetadata"], fill));
  inherit(catalog.own_spec()["workflowMetadata"]);
  inherit(object["spec"]["workflowMetadata"]);
  inherit(object["metadata"]);
  inherit(catalog.schedule()["metadata"]);
  settings.inherit(read_settings(catalog.base_spec()["podMetadata"], fill));
  inherit(catalog.base_spec()["workflowMetadata"]);
  inherit(catalog.base()["metadata"]);
  return settings;
}

std::vector<std::string> read_origins(JsonView object, const Catalog& catalog) {
  std::vector<std::string> origins;
  const JsonView labels = object["metadata"]["labels"];
  for (const JsonView name :
       {labels["workflows.argoproj.io/cron-workflow"], catalog.own_spec()["workflowTemplateRef"]["name"],
        object["kind"].str() == "Workflow" ? JsonView() : object["metadata"]["name"]}) {
    if (name) origins.push_back(name.text());
  }
  return origins;
}

// koord-queue's users mark a workflow with this template, and submit it suspended.
bool was_meant_for_koord(JsonView object) {
  if (!object["metadata"]["annotations"]["koord-queue/min-resources"]) return false;
  for (const JsonView body : object["spec"]["templates"].items()) {
    if (body["name"].str() == "koord-queue-suspend") return true;
  }
  return false;
}

// The phase alone does not tell: a suspended workflow that Argo has once put off stays Pending until it is resumed.
bool has_its_turn(JsonView object, const Catalog& catalog, const Status& status) {
  // The first thing that Argo records once the controller's own parallelism lets a workflow in.
  if (!object["status"]["artifactRepositoryRef"] && progress_of(object["status"]) != Progress::kRunning) return false;
  bool wants_locks = false;
  for (const auto [kind, locks] : catalog.spec("synchronization").members()) wants_locks |= locks.size() > 0;
  // Argo takes all of a workflow's locks or none.
  return !wants_locks || !status.locks_held_by(object["metadata"]["name"].str()).empty();
}

}  // namespace

Run read_workflow(JsonView object, const Library& library) {
  Catalog catalog(object, library);
  const Status status(object);
  const Variables globals = read_globals(object, catalog);
  Run run = start_run(object, catalog.own_spec()["suspend"].is_true());
  run.settings = read_run_settings(object, catalog, globals);
  run.origins = read_origins(object, catalog);
  run.pod_priority_class = catalog.spec("podPriorityClassName").text();
  run.foreign_hold = was_meant_for_koord(object);

  run.ready = has_its_turn(object, catalog, status);
  run.ended = has_ended(progress_of(object["status"])) || run.deleting;
  run.postponed = object["status"]["phase"].str() == "Pending" && !object["status"]["startedAt"];
  // With any other value Argo goes on making pods.
  const auto shutdown = catalog.own_spec()["shutdown"].str();
  run.stopping = shutdown == "Stop" || shutdown == "Terminate";
  run.status_offloaded = status.status_offloaded();
  if (const auto limit = catalog.spec("parallelism").integer(); limit > 0)
    run.parallelism = std::min<std::int64_t>(*limit, INT32_MAX);
  if (const auto seconds = catalog.spec("activeDeadlineSeconds").integer(); seconds >= 0 && seconds < INT32_MAX) {
    run.timeout = std::chrono::seconds(*seconds);
    if (const auto started = parse_time(object["status"]["startedAt"].str())) run.deadline = *started + *run.timeout;
  }

  try {
    expand(catalog, status, globals, run);
  } catch (const InputError& error) {
    run.give_up(error.what());
  }
  run.missing = catalog.missing();
  run.seal();
  return run;
}

}  // namespace gangway::argo
