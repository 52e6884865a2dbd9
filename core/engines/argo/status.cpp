#include "core/engines/argo/status.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/engines/argo/compression.h"
#include "core/engines/argo/node_name.h"

namespace gangway::argo {

Progress progress_of(JsonView node) {
  if (!node) return Progress::kNotStarted;
  const auto phase = node["phase"].str();
  if (phase == "Skipped" || phase == "Omitted" || node["memoizationStatus"]["hit"].is_true()) return Progress::kSkipped;
  if (phase == "Succeeded") return Progress::kSucceeded;
  if (phase == "Failed" || phase == "Error") return Progress::kFailed;
  return phase == "Running" ? Progress::kRunning : Progress::kPending;
}

WorkflowStatus::WorkflowStatus(JsonView workflow) {
  const JsonView status = workflow["status"];
  JsonView nodes = status["nodes"];
  status_offloaded_ = !status["offloadNodeStatusVersion"].str().empty();
  if (const auto packed = status["compressedNodes"].str(); !packed.empty()) {
    try {
      nodes = unpacked_.parse(unpack(packed));
    } catch (const InputError&) {
      status_offloaded_ = true;
    }
  }
  const auto name = workflow["metadata"]["name"].str();
  for (const auto [id, node] : nodes.members()) {
    std::string key = parse_node_name(node["name"].str(), name).key;
    if (const auto open = key.rfind('('); key.ends_with(":)") && open != std::string::npos) {
      // No real loop has a million items.
      const auto index = parse_integer(std::string_view(key).substr(open + 1, key.size() - open - 3)).value_or(-1);
      int& seen = items_seen_[key.substr(0, open)];
      if (index >= seen && index < 1'000'000) seen = static_cast<int>(index) + 1;
    }
    by_id_.emplace(id, node);
    by_key_.emplace(std::move(key), node);
  }
  read_locks(status["synchronization"]);
}

void WorkflowStatus::read_locks(JsonView synchronization) {
  // A holder is written as <namespace>/<workflow>/<node ID>.
  const auto note = [&](JsonView holder, JsonView lock) {
    locks_by_holder_.emplace(holder.str().substr(holder.str().rfind('/') + 1), lock.str());
  };
  for (const JsonView held : synchronization["semaphore"]["holding"].items()) {
    for (const JsonView holder : held["holders"].items()) note(holder, held["semaphore"]);
  }
  for (const JsonView held : synchronization["mutex"]["holding"].items()) note(held["holder"], held["mutex"]);
}

JsonView WorkflowStatus::find(const std::string& key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? JsonView() : found->second;
}

int WorkflowStatus::items_seen(const std::string& key) const {
  const auto found = items_seen_.find(key);
  return found == items_seen_.end() ? 0 : found->second;
}

bool WorkflowStatus::is_closed(JsonView node) const {
  // Bounded, in case a damaged status has a cycle.
  for (int depth = 0; depth < 256; ++depth) {
    if (has_ended(progress_of(node))) return true;
    const auto boundary = by_id_.find(node["boundaryID"].str());
    if (boundary == by_id_.end()) break;
    node = boundary->second;
  }
  return false;
}

std::vector<std::string> WorkflowStatus::locks_held_by(std::string_view id) const {
  std::vector<std::string> names;
  const auto [first, last] = locks_by_holder_.equal_range(id);
  for (auto entry = first; entry != last; ++entry) names.emplace_back(entry->second);
  return names;
}

}  // namespace gangway::argo
