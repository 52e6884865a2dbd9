// Finds a run's spec and its templates, wherever Argo would: in the run, its status, or a WorkflowTemplate.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/json_view.h"
#include "core/engines/argo/variables.h"
#include "core/engines/common/referenced_objects.h"
#include "core/model/settings/template_settings.h"

namespace gangway::argo {

// The object whose templates a plain `template:` means: "namespaced/<name>", "cluster/<name>", or empty for the run.
using Home = std::string;

struct TemplateSource {
  JsonView body;
  Home home;
  // Unique in the run.
  std::string id;
  // As Template::pointer.
  std::string pointer;
  // Its metadata as its author wrote it, if that is known apart from `body`, over which Argo writes the podMetadata.
  std::optional<JsonView> written;
};

class Catalog {
 public:
  Catalog(JsonView object, const Library& library);

  // The run's own spec, and the spec of what it refers to.
  [[nodiscard]] JsonView own_spec() const { return own_spec_; }
  [[nodiscard]] JsonView base_spec() const { return base_spec_; }
  // The metadata of the (Cluster)WorkflowTemplate and of the CronWorkflow that it was made from.
  [[nodiscard]] JsonView base_metadata() const { return written(base_title_, "", base_).value_or(JsonView()); }
  [[nodiscard]] JsonView schedule_metadata() const { return schedule_metadata_; }
  [[nodiscard]] bool has_started() const { return static_cast<bool>(object_["status"]["startedAt"]); }
  // A field of the spec that Argo runs.
  [[nodiscard]] JsonView spec(std::string_view field) const;
  // A template's field, or templateDefaults' in its place.
  [[nodiscard]] JsonView field(const TemplateSource& source, std::string_view name) const;

  // `user` is the JSON pointer of the field that names it, for the fault if there is no such template.
  std::optional<TemplateSource> named(const Home& home, const std::string& name, const std::string& user);
  // The template of a step, task or hook that stands at `pointer` in `caller`.
  std::optional<TemplateSource> called(JsonView call, const TemplateSource& caller, const std::string& pointer,
                                       const Variables& variables);

  [[nodiscard]] const std::vector<std::string>& missing() const { return objects_.missing(); }
  [[nodiscard]] const std::set<Finding>& faults() const { return faults_; }
  // As Engine::template_settings, for the objects that have been looked up so far.
  [[nodiscard]] std::string template_settings() const;

 private:
  // `title` is a kind and a name, such as "WorkflowTemplate train".
  JsonView load(const std::string& title, bool needed);
  // The metadata of a part of the object `title`: as the run has kept it, or else that of `live`.
  [[nodiscard]] std::optional<JsonView> written(const std::string& title, std::string_view part, JsonView live) const;
  // With its index. `holder` is any name that stands for this spec alone.
  std::pair<JsonView, int> find_template(const std::string& holder, JsonView spec, std::string_view name);
  std::optional<TemplateSource> search(const Home& home, const std::string& name);

  JsonView object_;
  ReferencedObjects objects_;
  TemplateSettings kept_;
  std::map<std::string, std::optional<TemplateSource>> found_;
  std::map<std::string, std::map<std::string_view, std::pair<JsonView, int>>> templates_;
  std::set<Finding> faults_;
  JsonView own_spec_;
  std::string base_title_;
  JsonView base_;
  JsonView base_spec_;
  JsonView schedule_metadata_;
};

}  // namespace gangway::argo
