// Finds the Pipeline and the Tasks that a run refers to, and the TaskRuns that it has made.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "model/engine.h"

namespace gangway::tekton {

// A pipeline task's TaskRuns by their matrix index. One without an index comes first.
using TaskRuns = std::map<std::optional<int>, JsonView>;

// Its views live as long as it does.
class Catalog {
 public:
  Catalog(const RunRef& run, const Library& library) : run_(run), library_(library) {}

  // Absent if there is none, or if a resolver is to fetch it. `needed` says whether to report that it is missing.
  JsonView load(std::string_view kind, JsonView reference, const std::optional<std::string>& name, bool needed);
  // By the name of the pipeline's task.
  std::map<std::string, TaskRuns> load_task_runs();

  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }

 private:
  const RunRef& run_;
  const Library& library_;
  std::deque<JsonParser> parsers_;
  std::map<std::string, JsonView> loaded_;
  std::vector<std::string> missing_;
};

}  // namespace gangway::tekton
