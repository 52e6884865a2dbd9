// What a workflow's status says about one node, loop or graph.
#pragma once

#include <cstdint>
#include <string>

#include "core/engines/argo/status.h"
#include "core/model/run/run.h"

namespace gangway::argo {

struct NodeRecord {
  // The key of the attempt that is under way, or comes next.
  std::string key;
  // The last attempt that there is.
  JsonView attempt;
};

// Fills in `node`'s progress from the status node at `key` and its retries.
NodeRecord read_record(const WorkflowStatus& status, const std::string& key, Node& node);

enum class Extent : std::uint8_t { kUnknown, kMore, kAllSeen };

// Whether a DAG's loop has items beyond those with a node. A steps loop leaves no such trace.
Extent task_group_extent(const WorkflowStatus& status, const std::string& key, JsonView task);

// `own` is the loop's status node, if it has one, and `group` its step group's.
Progress loop_progress(const Run& run, NodeId loop, JsonView own, JsonView group);

// Once a child has failed, Argo starts nothing more in the graph.
void apply_fail_fast(Run& run, NodeId graph);

}  // namespace gangway::argo
