#include "engines/argo/catalog.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::argo {
namespace {

Home home_of(JsonView reference, std::string_view name) {
  return fmt::format("{}/{}", reference["clusterScope"].is_true() ? "cluster" : "namespaced", name);
}

std::pair<JsonView, int> find_template(JsonView spec, std::string_view name) {
  int index = 0;
  for (const JsonView body : spec["templates"].items()) {
    if (body["name"].str() == name) return {body, index};
    ++index;
  }
  return {};
}

}  // namespace

Catalog::Catalog(JsonView object, const Library& library) : object_(object), library_(library) {
  own_spec_ = object["spec"]["workflowSpec"] ? object["spec"]["workflowSpec"] : object["spec"];
  if (const JsonView reference = own_spec_["workflowTemplateRef"]) {
    const JsonView stored = object["status"]["storedWorkflowTemplateSpec"];
    base_ = load(home_of(reference, reference["name"].str()), !stored);
    base_spec_ = stored ? stored : base_["spec"];
  }
  if (const auto cron = object["metadata"]["labels"]["workflows.argoproj.io/cron-workflow"].str(); !cron.empty()) {
    schedule_ = load("CronWorkflow", cron, false);
  }
}

JsonView Catalog::load(std::string_view kind, std::string_view name, bool needed) {
  const auto title = fmt::format("{} {}", kind, name);
  const auto [entry, fresh] = loaded_.try_emplace(title);
  if (fresh) {
    const auto ns = kind.starts_with("Cluster") ? "" : object_["metadata"]["namespace"].str();
    if (object_["kind"].str() == kind && object_["metadata"]["name"].str() == name) {
      entry->second = object_;
    } else if (const auto document = library_.find(kind, ns, name)) {
      entry->second = parsers_.emplace_back().try_parse(*document);
    }
  }
  if (needed && !entry->second && std::ranges::count(missing_, title) == 0) missing_.push_back(title);
  return entry->second;
}

JsonView Catalog::load(const Home& home, bool needed) {
  return load(home.starts_with("cluster/") ? "ClusterWorkflowTemplate" : "WorkflowTemplate",
              home.substr(home.find('/') + 1), needed);
}

JsonView Catalog::spec(std::string_view field) const { return own_spec_[field] ? own_spec_[field] : base_spec_[field]; }

JsonView Catalog::field(const Source& source, std::string_view name) const {
  return source.body[name] ? source.body[name] : spec("templateDefaults")[name];
}

std::optional<Source> Catalog::named(const Home& home, const std::string& name) {
  const auto [entry, fresh] = found_.try_emplace(home + "/" + name);
  if (fresh) entry->second = search(home, name);
  return entry->second;
}

std::optional<Source> Catalog::search(const Home& home, const std::string& name) {
  Source source{.home = home, .id = home + "/" + name};
  if (!home.empty()) {
    const JsonView stored = object_["status"]["storedTemplates"][source.id];
    source.original = find_template(load(home, !stored)["spec"], name).first;
    source.body = stored ? stored : source.original;
  } else if (const auto [own, index] = find_template(own_spec_, name); own) {
    source.body = own;
    source.pointer = fmt::format("/spec{}/templates/{}", object_["spec"]["workflowSpec"] ? "/workflowSpec" : "", index);
  } else {
    source.body = find_template(base_spec_, name).first;
    source.original = find_template(base_["spec"], name).first;
  }
  return source.body ? std::optional(source) : std::nullopt;
}

std::optional<Source> Catalog::called(JsonView call, const Source& caller, const std::string& pointer,
                                      const Variables& variables) {
  if (const JsonView body = call["inline"]) {
    return Source{body, caller.home, caller.id + pointer,
                  caller.pointer.empty() ? "" : caller.pointer + pointer + "/inline"};
  }
  const JsonView reference = call["templateRef"];
  const auto name = variables.fill((reference ? reference : call)["template"].str());
  const auto holder = variables.fill(reference["name"].str());
  if (!name || !holder) return std::nullopt;
  return named(reference ? home_of(reference, *holder) : caller.home, *name);
}

}  // namespace gangway::argo
