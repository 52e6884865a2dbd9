#include "core/engines/argo/record.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/engines/common/nodes.h"
#include "core/model/kubernetes/resource_quota.h"

namespace gangway::argo {
namespace {

// The message ends in "Lock status: <free>/<size>".
std::optional<Lock> awaited_lock(JsonView node) {
  const auto name = node["synchronizationStatus"]["waiting"].text();
  const auto message = node["message"].str();
  const auto size = parse_integer(trim(message.substr(message.rfind('/') + 1)));
  if (name.empty() || progress_of(node) != Progress::kPending) return std::nullopt;
  return Lock{name, size > 0 && size < INT32_MAX ? static_cast<int>(*size) : INT32_MAX};
}

}  // namespace

NodeRecord read_record(const WorkflowStatus& status, const std::string& key, Node& node) {
  const JsonView outer = status.find(key);
  NodeRecord record{key, outer};
  if (!outer) return record;
  int attempts = 0;
  while (const JsonView attempt = status.find(fmt::format("{}({})", key, attempts))) {
    record = {fmt::format("{}({})", key, attempts++), attempt};
  }
  node.progress = progress_of(outer);
  node.retried = attempts > 1;
  if (attempts > 0 && !has_ended(node.progress)) {
    node.progress = progress_of(record.attempt);
    if (node.progress == Progress::kFailed) {
      node.progress = Progress::kPending;
      node.retried = true;
      record.key = fmt::format("{}({})", key, attempts);
    }
  }
  node.instance = record.attempt["id"].text();
  if (const auto message = record.attempt["message"].str();
      node.progress == Progress::kFailed ||
      (progress_of(record.attempt) == Progress::kPending && is_refusal_for_now(message)))
    node.message = message;
  if (const auto code = record.attempt["outputs"]["exitCode"].integer(); code && node.progress == Progress::kFailed)
    node.exit_code = static_cast<int>(*code);
  node.awaited_lock = awaited_lock(outer) ? awaited_lock(outer) : awaited_lock(record.attempt);
  node.held_locks = status.locks_held_by(outer["id"].str());
  if (node.held_locks.empty()) node.held_locks = status.locks_held_by(node.instance);
  return record;
}

Extent task_group_extent(const WorkflowStatus& status, const std::string& key, JsonView task) {
  const JsonView group = status.find(key);
  if (!group) return Extent::kUnknown;
  if (has_ended(progress_of(group))) return Extent::kAllSeen;
  // Argo lists an item before it starts it, so a loop that was cut short lists one that has no node.
  for (const JsonView child : group["children"].items()) {
    if (!status.has_id(child.str())) return Extent::kMore;
  }
  // An item that fails at once, or whose exit hook is due, also ends a pass.
  const JsonView last = status.find(fmt::format("{}({}:)", key, status.items_seen(key) - 1));
  const bool never_ran = last["type"].str() == "Pod" && !last["hostNodeName"];
  const bool hooked = task["onExit"] || task["hooks"]["exit"];
  const bool may_have_stopped =
      never_ran && (progress_of(last) == Progress::kFailed || (hooked && has_ended(progress_of(last))));
  return !last || may_have_stopped ? Extent::kUnknown : Extent::kAllSeen;
}

Progress loop_progress(const Run& run, NodeId loop, JsonView own, JsonView group) {
  if (own) return progress_of(own);
  if (has_ended(progress_of(group))) return progress_of(group);
  return progress_of_items(run, loop);
}

void apply_fail_fast(Run& run, NodeId graph) {
  std::vector<NodeId> children;
  for (const NodeId id : run[graph].children) {
    const auto items = run[id].kind == Node::Kind::kLoop ? run[id].children : std::vector{id};
    children.insert(children.end(), items.begin(), items.end());
  }
  const auto failed = std::ranges::find(children, Progress::kFailed, [&](NodeId id) { return run[id].progress; });
  if (failed == children.end()) return;
  const auto message = fmt::format("{} failed, and failFast starts nothing more", run[*failed].name);
  // Nodes are added depth first, and the graph was the last to be added to.
  for (NodeId id = graph + 1; id < run.size(); ++id) {
    Node& node = run[id];
    if (node.kind == Node::Kind::kLoop || node.progress != Progress::kNotStarted) continue;
    node.progress = Progress::kFailed;
    node.tolerated = false;
    node.message = message;
  }
}

}  // namespace gangway::argo
