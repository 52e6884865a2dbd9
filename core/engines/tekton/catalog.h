// Finds the Pipeline and the Tasks that a run refers to, and the TaskRuns that it has made.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/json_view.h"
#include "core/engines/common/referenced_objects.h"
#include "core/engines/tekton/names.h"
#include "core/engines/tekton/variables.h"
#include "core/model/settings/template_settings.h"

namespace gangway::tekton {

// A pipeline task's TaskRuns by their item. That of a task without a matrix comes first.
using TaskRuns = std::map<Item, JsonView>;

// A Pipeline or Task that a run refers to.
struct Referenced {
  // Absent if there is none, or if a resolver is to fetch it from outside the cluster.
  JsonView object;
  // The metadata that has its settings: as the run has kept it, or else the object's. nullopt if there is neither.
  std::optional<JsonView> settings;
};

// The views that a Catalog returns live as long as it does.
class Catalog {
 public:
  Catalog(JsonView object, const RunRef& run, const Library& library)
      : object_(object), run_(run), library_(library), objects_(library), kept_(object) {}

  // `needed` says whether to report that it is missing.
  Referenced load(std::string_view kind, JsonView reference, const Variables& variables, bool needed);
  // By the name of the pipeline's task. Call it once.
  std::map<std::string, TaskRuns> load_task_runs();

  [[nodiscard]] const std::vector<std::string>& missing() const { return objects_.missing(); }
  // As Engine::template_settings, for the objects that have been looked up so far.
  [[nodiscard]] std::string template_settings() const;
  // The run's own settings when it was submitted, if it has kept any.
  [[nodiscard]] std::optional<Settings> submitted_settings() const;

 private:
  JsonView object_;
  const RunRef& run_;
  const Library& library_;
  ReferencedObjects objects_;
  TemplateSettings kept_;
  JsonParser task_runs_parser_;
};

}  // namespace gangway::tekton
