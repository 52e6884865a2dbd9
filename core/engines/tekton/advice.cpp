#include "core/engines/tekton/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/claims/assign.h"
#include "core/engines/tekton/record.h"
#include "core/engines/tekton/shape.h"
#include "core/engines/tekton/tekton.h"
#include "core/engines/tekton/variables.h"

namespace gangway::tekton {
namespace {

constexpr const char* kPipelineTimeoutFix =
    "remove it, since the default does not run in the queue, or set it to 0 and use gangway.dev/max-run-time";

void check_timeouts(JsonView object, const Run& run, const Site& site, std::vector<Finding>& found) {
  const JsonView spec = object["spec"];
  const bool lone = run.ref.kind == "TaskRun";
  const auto check = [&](JsonView value, std::string path) {
    const auto timeout = read_timeout(value);
    if (!timeout) return;
    // A run that is made from an earlier one can have Tekton's default, which must not have `strict` refuse it.
    found.push_back(
        {timeout == site.config.tekton_default_timeout.value_or(std::chrono::hours(1)) ? Severity::kNote
                                                                                       : Severity::kWarning,
         "timeout-in-queue", std::move(path),
         fmt::format("the timeout of {} also runs while {}", format_duration(*timeout),
                     lone ? "the task waits" : "tasks wait"),
         lone ? "set it to 0 and use gangway.dev/max-run-time, or allow for the queue" : kPipelineTimeoutFix});
  };
  for (const auto [name, value] : spec["timeouts"].members()) check(value, fmt::format("spec.timeouts.{}", name));
  // A TaskRun that reserves is held until it can start, and its clock with it.
  if (!lone || !scope_policy(run, kRoot, site).reserves()) check(spec["timeout"], "spec.timeout");
}

// Resources that are set for the whole task replace those of its steps, and a device cannot be divided among them.
const char* fix_for_sum(const Template& spec) {
  const bool has_device =
      std::ranges::any_of(spec.shape.requests, [](const auto& request) { return is_extended_resource(request.first); });
  return has_device ? "keep requests only on the step that needs the most"
                    : "set computeResources for the whole task, in the TaskRun or in taskRunSpecs";
}

// A slip such as $(param.branch), or a {{ revision }} that Pipelines-as-Code has left, would give all runs one key.
void check_foreign_variables(JsonView object, std::vector<Finding>& found) {
  for (const Mention& mention : engine().mentions(object)) {
    Settings settings = read_settings(mention.metadata);
    refuse_stuck_key(settings, mention.metadata, [&](std::string_view variable) {
      if (has_variables(variable) || (variable.starts_with('$') && variable.find('.') == std::string_view::npos))
        return false;
      found.push_back({Severity::kError, "bad-value",
                       fmt::format("{}.annotations[{}]", mention.path, key_name(Key::kConcurrencyKey)),
                       fmt::format("the variable {} cannot be filled in", printable(variable, 200)),
                       "use $(params.NAME), $(context...) or $(tasks...)"});
      return true;
    });
  }
}

bool has_claimed_volume(JsonView object) {
  for (const JsonView workspace : object["spec"]["workspaces"].items()) {
    if (workspace["persistentVolumeClaim"] || workspace["volumeClaimTemplate"]) return true;
  }
  return false;
}

}  // namespace

std::vector<Finding> advise(JsonView object, const Run& run, const Site& site) {
  std::vector<Finding> found;
  const auto note = [&](const char* code, std::string path, std::string message, const char* fix) {
    found.push_back({Severity::kNote, code, std::move(path), std::move(message), fix});
  };
  if (object["spec"]["pipelineRef"]["resolver"] && run[kRoot].incomplete) {
    note("resolved-late", "spec.pipelineRef",
         "Tekton fetches this Pipeline only once the run has started, so its settings cannot hold the run",
         "put gangway.dev/admit, gangway.dev/slots and gangway.dev/concurrency-key on the PipelineRun");
  }
  check_foreign_variables(object, found);
  bool queued = false;
  bool gangs = false;
  std::set<std::string_view> seen;
  for (NodeId id = kRoot + 1; id < run.size(); ++id) {
    const Node& node = run[id];
    if (node.kind == Node::Kind::kLoop || !seen.insert(node.name).second) continue;
    if (node.kind == Node::Kind::kOther) {
      note("not-queued", "spec",
           fmt::format("task {} is a custom task or a pipeline, and is not queued itself", node.name),
           "give what it creates a queue of its own");
      continue;
    }
    const Policy policy = step_policy(run, id, nullptr, site);
    if (policy.skip) continue;
    queued = true;
    gangs |= gang_anchor(run, id, policy.gang) != kNoNode;
    if (node.spec->open_keys && run.missing.empty()) {
      note("resolved-late", "spec",
           fmt::format("the requests and settings of task {} are known only once it starts", node.name),
           "declare gangway.dev/requests if the run reserves");
    }
    if (node.spec->sequential) {
      note("steps-add-up", field_path(node.spec->pointer),
           fmt::format("the steps of task {} run one after another, but are charged as a sum: {}", node.name,
                       describe(node.spec->shape.requests)),
           fix_for_sum(*node.spec));
    }
  }
  if (queued) check_timeouts(object, run, site, found);
  if (gangs && has_claimed_volume(object)) {
    note("gang-on-one-node", "spec.workspaces",
         "Tekton puts the tasks that share a volume claim on one node, gangs too",
         "make sure that one node holds the gang, or set Tekton's coschedule to disabled");
  }
  return found;
}

}  // namespace gangway::tekton
