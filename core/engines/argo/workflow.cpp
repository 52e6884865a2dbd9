#include "core/engines/argo/workflow.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/engines/argo/catalog.h"
#include "core/engines/argo/expand.h"
#include "core/engines/argo/status.h"
#include "core/engines/argo/variables.h"
#include "core/model/stored/names.h"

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
  inherit(catalog.schedule_metadata());
  settings.inherit(read_settings(catalog.base_spec()["podMetadata"], fill));
  inherit(catalog.base_spec()["workflowMetadata"]);
  inherit(catalog.base_metadata());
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

// Argo takes all of a workflow's locks or none.
bool lacks_locks(JsonView object, const Catalog& catalog, const WorkflowStatus& status) {
  bool wants_locks = false;
  for (const auto [kind, locks] : catalog.spec("synchronization").members()) wants_locks |= locks.size() > 0;
  return wants_locks && status.locks_held_by(object["metadata"]["name"].str()).empty();
}

// The phase alone does not tell: a suspended workflow that Argo has once put off stays Pending until it is resumed.
bool is_let_in(JsonView object) {
  // The first thing that Argo records once the controller's own parallelism lets a workflow in.
  return object["status"]["artifactRepositoryRef"] || progress_of(object["status"]) == Progress::kRunning;
}

// Argo lists the locks that templates wait for in the same place, but no template waits before the run has its turn.
std::optional<Lock> first_awaited_lock(JsonView object) {
  const JsonView locks = object["status"]["synchronization"];
  for (const JsonView awaited : locks["mutex"]["waiting"].items()) return Lock{awaited["mutex"].text()};
  for (const JsonView awaited : locks["semaphore"]["waiting"].items()) {
    // It has to wait, so there are as many holders as the semaphore allows.
    const auto holders = static_cast<int>(awaited["holders"].size());
    return Lock{awaited["semaphore"].text(), holders > 0 ? holders : INT32_MAX};
  }
  return std::nullopt;
}

Run read_with(JsonView object, Catalog& catalog, const Library& library) {
  Run run = start_run(object, catalog.own_spec()["suspend"].is_true(), library.allowance());
  // Argo compresses the nodes once they take a megabyte.
  run.expect(object["status"]["compressedNodes"] ? std::size_t{1} << 20
                                                 : object["status"]["nodes"].size() * sizeof(Node));
  const WorkflowStatus status(object);
  const Variables globals = read_globals(object, catalog);
  run.settings = read_run_settings(object, catalog, globals);
  run.origins = read_origins(object, catalog);
  run.pod_priority_class = globals.fill(catalog.spec("podPriorityClassName").str()).value_or("");
  run.foreign_hold = was_meant_for_koord(object);
  if (const JsonView creator = object["metadata"]["labels"]["workflows.argoproj.io/creator"])
    run.submitter = creator.text();
  run.urgency =
      static_cast<int>(std::clamp<std::int64_t>(catalog.spec("priority").integer().value_or(0), INT32_MIN, INT32_MAX));

  run.noticed = !object["status"]["phase"].str().empty();
  const bool is_locked_out = lacks_locks(object, catalog, status);
  run.ready = is_let_in(object) && !is_locked_out;
  run.cannot_be_stopped = is_locked_out && progress_of(object["status"]) <= Progress::kPending;
  // A restore can bring the label without the status.
  const bool is_completed = object["metadata"]["labels"][kCompletedLabel].str() == "true";
  run.ended = has_ended(progress_of(object["status"])) || is_completed || run.deleting;
  run.can_be_retried = progress_of(object["status"]) == Progress::kFailed && !run.deleting;
  run.ended_at = parse_time(object["status"]["finishedAt"].str()).value_or(Time());
  if (const auto said = object["status"]["message"].str(); said.empty() || said.starts_with(mark::kMessagePrefix))
    run.message = said;
  if (const Progress end = progress_of(object["status"]); has_ended(end))
    run.result = {end == Progress::kSucceeded, run.message ? "" : object["status"]["message"].text()};
  run.postponed = object["status"]["phase"].str() == "Pending" && !object["status"]["startedAt"];
  // With any other value Argo goes on making pods.
  const auto shutdown = catalog.own_spec()["shutdown"].str();
  run.terminated = shutdown == "Terminate";
  run.stopping = shutdown == "Stop" || run.terminated;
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
  if (!run.ready) run[kRoot].awaited_lock = first_awaited_lock(object);
  run[kRoot].held_locks = status.locks_held_by(run.ref.name);
  run.missing = catalog.missing();
  run.faults.insert(catalog.faults().begin(), catalog.faults().end());
  run.seal();
  return run;
}

}  // namespace

Run read_workflow(JsonView object, const Library& library) {
  Catalog catalog(object, library);
  return read_with(object, catalog, library);
}

std::string template_settings(JsonView object, const Library& library) {
  Catalog catalog(object, library);
  // Only a walk through the steps finds the objects that they refer to, and most runs refer to none.
  const auto refers = [](JsonView spec) { return spec.text().find("\"templateRef\"") != std::string::npos; };
  if (refers(catalog.own_spec()) || refers(catalog.base_spec())) read_with(object, catalog, library);
  return catalog.template_settings();
}

}  // namespace gangway::argo
