#include "engines/tekton/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "engines/tekton/names.h"

namespace gangway::tekton {

JsonView Catalog::load(std::string_view kind, JsonView reference, const std::optional<std::string>& name, bool needed) {
  if (!name || name->empty() || reference["resolver"]) return {};
  const auto title = fmt::format("{} {}", kind, *name);
  const auto [entry, fresh] = loaded_.try_emplace(title);
  if (fresh) {
    if (const auto found = library_.find(kind, run_.ns, *name))
      entry->second = parsers_.emplace_back().try_parse(*found);
  }
  if (needed && !entry->second && std::ranges::count(missing_, title) == 0) missing_.push_back(title);
  return entry->second;
}

std::map<std::string, TaskRuns> Catalog::load_task_runs() {
  // As one document, since a parser for each would cost more than the parsing.
  std::string all = "[";
  for (const auto& part : library_.parts(run_)) all.append(all.size() > 1 ? "," : "").append(*part);
  std::map<std::string, TaskRuns> by_task;
  for (const JsonView task_run : parsers_.emplace_back().try_parse(all + "]").items()) {
    const auto task = task_run["metadata"]["labels"][label::kPipelineTask].text();
    by_task[task][matrix_index(task_run["metadata"]["name"].str(), run_.name, task)] = task_run;
  }
  return by_task;
}

}  // namespace gangway::tekton
