#include "core/engines/argo/catalog.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"

namespace gangway::argo {
namespace {

// In mark::kTemplateSettings, for the run's own templates.
const std::string kOwnTitle = "Workflow";

// A run that is made from another has the templates as Argo has left them, with the podMetadata written over them.
std::string as_first_written(JsonView metadata, JsonView pod_metadata, std::optional<JsonView> inherited) {
  auto written = nlohmann::json::parse(metadata ? metadata.dump() : "{}");
  for (const char* map : {"labels", "annotations"}) {
    for (const auto [key, value] : (inherited ? pod_metadata[map] : JsonView()).members()) {
      if (!metadata[map][key] || metadata[map][key].text() != value.text()) continue;
      written[map].erase(std::string(key));
      if (const JsonView first = (*inherited)[map][key]) written[map][key] = first.text();
    }
  }
  return to_text(written);
}

Home home_of(JsonView reference, std::string_view name) {
  return fmt::format("{}/{}", reference["clusterScope"].is_true() ? "cluster" : "namespaced", name);
}

std::string title_of(const Home& home) {
  return fmt::format("{}WorkflowTemplate {}", home.starts_with("cluster/") ? "Cluster" : "",
                     home.substr(home.find('/') + 1));
}

}  // namespace

Catalog::Catalog(JsonView object, const Library& library) : object_(object), objects_(library), kept_(object) {
  own_spec_ = object["spec"]["workflowSpec"] ? object["spec"]["workflowSpec"] : object["spec"];
  if (const JsonView reference = own_spec_["workflowTemplateRef"]) {
    const JsonView stored = object["status"]["storedWorkflowTemplateSpec"];
    base_title_ = title_of(home_of(reference, reference["name"].str()));
    base_ = load(base_title_, !stored);
    base_spec_ = stored ? stored : base_["spec"];
  }
  if (const auto cron = object["metadata"]["labels"]["workflows.argoproj.io/cron-workflow"].str(); !cron.empty()) {
    const auto title = fmt::format("CronWorkflow {}", cron);
    schedule_metadata_ = written(title, "", load(title, false)).value_or(JsonView());
  }
}

JsonView Catalog::load(const std::string& title, bool needed) {
  const auto kind = std::string_view(title).substr(0, title.find(' '));
  const auto name = std::string_view(title).substr(kind.size() + 1);
  const auto ns = kind.starts_with("Cluster") ? "" : object_["metadata"]["namespace"].str();
  if (object_["kind"].str() == kind && object_["metadata"]["name"].str() == name) objects_.put(title, object_);
  const JsonView found = objects_.load(title, kind, ns, name);
  if (needed && !found) objects_.note_missing(title);
  return found;
}

std::optional<JsonView> Catalog::written(const std::string& title, std::string_view part, JsonView live) const {
  if (const auto kept = kept_.find(title, part)) return kept;
  return live ? std::optional(live["metadata"]) : std::nullopt;
}

// A WorkflowTemplate's podMetadata and workflowMetadata are not here, since Argo stores them in the run itself.
std::string Catalog::template_settings() const {
  TemplateSettingsWriter mark;
  const JsonView pod_metadata = own_spec_["podMetadata"];
  const auto inherited = TemplateSettings::inherited_by(object_);
  for (const JsonView body :
       (read_settings(pod_metadata) != Settings() ? own_spec_["templates"] : JsonView()).items()) {
    JsonParser parser;
    const auto written =
        as_first_written(body["metadata"], pod_metadata, inherited.find(kOwnTitle, body["name"].str()));
    mark.add(kOwnTitle, body["name"].text(), parser.parse(written));
  }
  for (const auto& [title, object] : objects_.loaded()) {
    if (!object) continue;
    const bool is_origin = title == base_title_ || title.starts_with("CronWorkflow ");
    mark.add(title, "", is_origin ? object["metadata"] : JsonView());
    for (const JsonView body : object["spec"]["templates"].items())
      mark.add(title, body["name"].text(), body["metadata"]);
  }
  return mark.text();
}

JsonView Catalog::spec(std::string_view field) const { return own_spec_[field] ? own_spec_[field] : base_spec_[field]; }

JsonView Catalog::field(const TemplateSource& source, std::string_view name) const {
  return source.body[name] ? source.body[name] : spec("templateDefaults")[name];
}

std::optional<TemplateSource> Catalog::named(const Home& home, const std::string& name, const std::string& user) {
  const auto [entry, fresh] = found_.try_emplace(home + "/" + name);
  if (fresh) entry->second = search(home, name);
  if (entry->second) return entry->second;
  const std::string holder = home.empty() ? base_title_ : title_of(home);
  if (holder.empty() || load(holder, false)) {
    const auto where = holder.empty() ? "" : " in " + holder;
    faults_.insert({Severity::kError, "template-missing", field_path(user),
                    name.empty() ? "no template is named here" : fmt::format("there is no template {}{}", name, where),
                    "name one that exists"});
  }
  return std::nullopt;
}

std::pair<JsonView, int> Catalog::find_template(const std::string& holder, JsonView spec, std::string_view name) {
  const auto [templates, fresh] = templates_.try_emplace(holder);
  int index = 0;
  for (const JsonView body : (fresh ? spec["templates"] : JsonView()).items())
    templates->second.try_emplace(body["name"].str(), body, index++);
  const auto found = templates->second.find(name);
  return found == templates->second.end() ? std::pair<JsonView, int>() : found->second;
}

std::optional<TemplateSource> Catalog::search(const Home& home, const std::string& name) {
  TemplateSource source{.home = home, .id = home + "/" + name};
  if (!home.empty()) {
    const JsonView stored = object_["status"]["storedTemplates"][source.id];
    const JsonView live = find_template(title_of(home), load(title_of(home), !stored)["spec"], name).first;
    source.written = written(title_of(home), name, live);
    source.body = stored ? stored : live;
  } else if (const auto [own, index] = find_template("own", own_spec_, name); own) {
    source.body = own;
    source.written = kept_.find(kOwnTitle, name);
    source.pointer = fmt::format("/spec{}/templates/{}", object_["spec"]["workflowSpec"] ? "/workflowSpec" : "", index);
  } else {
    source.body = find_template("base", base_spec_, name).first;
    source.written = written(base_title_, name, find_template(base_title_, base_["spec"], name).first);
  }
  return source.body ? std::optional(source) : std::nullopt;
}

std::optional<TemplateSource> Catalog::called(JsonView call, const TemplateSource& caller, const std::string& pointer,
                                              const Variables& variables) {
  if (const JsonView body = call["inline"]) {
    return TemplateSource{body, caller.home, caller.id + pointer,
                          caller.pointer.empty() ? "" : caller.pointer + pointer + "/inline"};
  }
  const JsonView reference = call["templateRef"];
  const auto name = variables.fill((reference ? reference : call)["template"].str());
  const auto holder = variables.fill(reference["name"].str());
  if (!name || !holder) return std::nullopt;
  return named(reference ? home_of(reference, *holder) : caller.home, *name,
               caller.pointer.empty() ? "" : caller.pointer + pointer);
}

}  // namespace gangway::argo
