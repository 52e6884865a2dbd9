#include "engines/tekton/advice.h"

#include <fmt/core.h>

#include <set>

#include "engines/tekton/record.h"
#include "model/assign.h"

namespace gangway::tekton {
namespace {

void check_timeouts(JsonView object, std::vector<Finding>& found) {
  const JsonView spec = object["spec"];
  const auto check = [&](JsonView value, std::string path) {
    const auto timeout = read_timeout(value);
    if (!timeout) return;
    // Tekton writes its default into every run, so that alone must not have `strict` refuse one.
    found.push_back({timeout == kDefaultTimeout ? Severity::kNote : Severity::kWarning, "timeout-in-queue",
                     std::move(path),
                     fmt::format("the timeout of {} also runs while tasks wait", format_duration(*timeout)),
                     "set it to 0 and use gangway.dev/max-run-time, or allow for the queue"});
  };
  for (const auto [name, value] : spec["timeouts"].members()) check(value, fmt::format("spec.timeouts.{}", name));
  // Any other is its step's, and reported there.
  if (read_timeout(spec["timeout"]) == kDefaultTimeout) check(spec["timeout"], "spec.timeout");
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
  if (object["spec"]["pipelineRef"]["resolver"]) {
    note("resolved-late", "spec.pipelineRef",
         "Tekton fetches this Pipeline only once the run has started, so its settings cannot hold the run",
         "put gangway.dev/admit and gangway.dev/slots on the PipelineRun");
  }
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
           "set computeResources for the whole task, in the TaskRun or in taskRunSpecs");
    }
  }
  if (queued) check_timeouts(object, found);
  if (gangs && has_claimed_volume(object)) {
    note("gang-on-one-node", "spec.workspaces",
         "Tekton puts the tasks that share a volume claim on one node, gangs too",
         "make sure that one node holds the gang, or set Tekton's coschedule to disabled");
  }
  return found;
}

}  // namespace gangway::tekton
