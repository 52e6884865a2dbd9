#include "core/engines/tekton/catalog.h"

#include <fmt/format.h>

#include "core/engines/tekton/names.h"

namespace gangway::tekton {
namespace {

// The title under which the mark has the run's own settings.
constexpr const char* kSubmitted = "run";

// Empty if the resolver is not given the parameter.
Text resolver_param(JsonView reference, std::string_view name, const Variables& variables) {
  for (const JsonView param : reference["params"].items()) {
    if (param["name"].str() == name) return variables.fill(param["value"].str());
  }
  return "";
}

}  // namespace

Referenced Catalog::load(std::string_view kind, JsonView reference, const Variables& variables, bool needed) {
  Text name = variables.fill(reference["name"].str());
  Text ns = run_.ns;
  const bool resolved = reference["resolver"] || reference["bundle"];
  if (resolved) {
    // Without a namespace the resolver takes one from its own configuration.
    name = resolver_param(reference, "name", variables);
    ns = resolver_param(reference, "namespace", variables);
    if (reference["resolver"].str() != "cluster" || ns == "") return {};
  }
  if (!name || name->empty() || !ns) return {};
  const auto title = *ns == run_.ns ? fmt::format("{} {}", kind, *name) : fmt::format("{} {}/{}", kind, *ns, *name);
  const JsonView object = objects_.load(title, kind, *ns, *name);
  if (needed && !resolved && !object) objects_.note_missing(title);
  const auto kept = kept_.find(title);
  return {object, kept || !object ? kept : std::optional(object["metadata"])};
}

std::string Catalog::template_settings() const {
  TemplateSettingsWriter mark;
  for (const auto& [title, object] : objects_.loaded()) {
    if (!object) continue;
    mark.add(title, "", object["metadata"], title.starts_with("Task "));
    if (run_.kind.starts_with(object["kind"].str())) mark.add(kSubmitted, "", object_["metadata"]);
  }
  return mark.text();
}

std::optional<Settings> Catalog::submitted_settings() const {
  const auto metadata = kept_.find(kSubmitted);
  return metadata ? std::optional(read_settings(*metadata)) : std::nullopt;
}

std::map<std::string, TaskRuns> Catalog::load_task_runs() {
  // As one document, since a parser for each would cost more than the parsing.
  std::string all = "[";
  for (const auto& part : library_.parts(run_)) all.append(all.size() > 1 ? "," : "").append(*part);
  std::map<std::string, TaskRuns> by_task;
  for (const JsonView task_run : task_runs_parser_.try_parse(all + "]").items()) {
    const auto task = task_run["metadata"]["labels"][label::kPipelineTask].text();
    by_task[task][matrix_item(task_run["metadata"]["name"].str(), run_.name, task)] = task_run;
  }
  return by_task;
}

}  // namespace gangway::tekton
