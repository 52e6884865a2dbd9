// A Workflow's node status, found by NodeName::key.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/json_view.h"
#include "core/model/run/run.h"

namespace gangway::argo {

Progress progress_of(JsonView node);

class WorkflowStatus {
 public:
  // Refers to `workflow`.
  explicit WorkflowStatus(JsonView workflow);

  // The nodes are offloaded to Argo's database, or damaged.
  [[nodiscard]] bool status_offloaded() const { return status_offloaded_; }
  [[nodiscard]] const std::unordered_map<std::string, JsonView>& nodes() const { return by_key_; }
  [[nodiscard]] JsonView find(const std::string& key) const;
  [[nodiscard]] bool has_id(std::string_view id) const { return by_id_.contains(id); }
  // One more than the highest index that the loop at `key` has a node for.
  [[nodiscard]] int items_seen(const std::string& key) const;
  // The node has ended, or a template around it has.
  [[nodiscard]] bool is_closed(JsonView node) const;
  [[nodiscard]] std::vector<std::string> locks_held_by(std::string_view id) const;

 private:
  void read_locks(JsonView synchronization);

  JsonParser unpacked_;
  bool status_offloaded_ = false;
  std::unordered_map<std::string, JsonView> by_key_;
  std::unordered_map<std::string_view, JsonView> by_id_;
  std::unordered_map<std::string, int> items_seen_;
  std::multimap<std::string_view, std::string_view> locks_by_holder_;
};

}  // namespace gangway::argo
