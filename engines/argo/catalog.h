// Finds a run's spec and its templates, wherever Argo would: in the run, its status, or a WorkflowTemplate.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "engines/argo/variables.h"
#include "model/engine.h"

namespace gangway::argo {

// The object whose templates a plain `template:` means: "namespaced/<name>", "cluster/<name>", or empty for the run.
using Home = std::string;

struct Source {
  JsonView body;
  Home home;
  // Unique in the run.
  std::string id;
  // As Template::pointer.
  std::string pointer;
  // The template as its author wrote it. Argo's stored copy has the podMetadata written over it.
  JsonView original;
};

class Catalog {
 public:
  Catalog(JsonView object, const Library& library);

  // The run's own spec, and the spec of what it refers to.
  [[nodiscard]] JsonView own_spec() const { return own_spec_; }
  [[nodiscard]] JsonView base_spec() const { return base_spec_; }
  // The (Cluster)WorkflowTemplate and the CronWorkflow that it was made from.
  [[nodiscard]] JsonView base() const { return base_; }
  [[nodiscard]] JsonView schedule() const { return schedule_; }
  [[nodiscard]] bool has_started() const { return static_cast<bool>(object_["status"]["startedAt"]); }
  // A field of the spec that Argo runs.
  [[nodiscard]] JsonView spec(std::string_view field) const;
  // A template's field, or templateDefaults' in its place.
  [[nodiscard]] JsonView field(const Source& source, std::string_view name) const;

  std::optional<Source> named(const Home& home, const std::string& name);
  // The template of a step, task or hook that stands at `pointer` in `caller`.
  std::optional<Source> called(JsonView call, const Source& caller, const std::string& pointer,
                               const Variables& variables);

  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }

 private:
  JsonView load(std::string_view kind, std::string_view name, bool needed);
  JsonView load(const Home& home, bool needed);
  std::optional<Source> search(const Home& home, const std::string& name);

  JsonView object_;
  const Library& library_;
  std::deque<JsonParser> parsers_;
  std::map<std::string, JsonView> loaded_;
  std::map<std::string, std::optional<Source>> found_;
  std::vector<std::string> missing_;
  JsonView own_spec_;
  JsonView base_;
  JsonView base_spec_;
  JsonView schedule_;
};

}  // namespace gangway::argo
