#include "core/engines/argo/pod_spec.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/json_patch.h"
#include "core/base/yaml.h"
#include "core/model/kubernetes/constraints.h"
#include "core/model/run/engine.h"

namespace gangway::argo {
namespace {

using nlohmann::json;

constexpr std::array<const char*, 3> kConstraints{"nodeSelector", "affinity", "tolerations"};

bool is_unknown(std::string_view text) { return text.find(kUnknownValue) != std::string_view::npos; }

// Maps merge, null removes, and anything else replaces.
void merge_field(json& into, JsonView patch) {
  if (!patch.is_object()) {
    into = patch ? json::parse(patch.dump()) : json();
    return;
  }
  const auto directive = patch["$patch"].str();
  if (!into.is_object() || !directive.empty()) into = json::object();
  if (directive == "delete") return;
  for (const auto [key, value] : patch.members()) {
    if (!value) into.erase(std::string(key));
    if (value && !key.starts_with('$')) merge_field(into[std::string(key)], value);
  }
}

// A field of a template over templateDefaults, or of a Workflow over its WorkflowTemplate. There, unlike in a pod,
// tolerations merge by their key.
json joined(JsonView nearer, JsonView farther) {
  json result;
  if (farther) merge_field(result, farther);
  if (nearer.size() == 0) return result;
  merge_field(result, nearer);
  if (!nearer.is_array()) return result;
  for (const JsonView toleration : farther.items()) {
    const std::string key = toleration["key"].text();
    std::size_t index = 0;
    for (const JsonView own : nearer.items()) {
      if (own["key"].str() == key) break;
      ++index;
    }
    json merged = json::parse(toleration.dump());
    if (index < nearer.size()) merged.merge_patch(result[index]);
    result[index < nearer.size() ? index : result.size()] = std::move(merged);
  }
  return result;
}

class PodBuilder {
 public:
  PodBuilder(const Catalog& catalog, const TemplateSource& source, const Variables& variables, Template& spec)
      : catalog_(catalog),
        body_(source.body),
        defaults_(catalog.spec("templateDefaults")),
        variables_(variables),
        spec_(spec) {}

  void build(JsonView caller) {
    add_containers();
    add_pod_fields(caller);
    apply_patch(catalog_.spec("podSpecPatch").text());
    apply_patch(own("podSpecPatch").text());

    for (auto& each : containers_) spec_.resources.containers.push_back(std::move(each.second));
    spec_.shape.requests = total_requests(spec_.resources);
    JsonParser parser;
    const auto fill = [&](std::string_view text) { return is_unknown(text) ? std::nullopt : variables_.fill(text); };
    read_constraints(std::array{parser.parse(to_text(fields_))}, fill, spec_);
  }

 private:
  [[nodiscard]] JsonView own(std::string_view field) const {
    return body_[field].text().empty() ? defaults_[field] : body_[field];
  }

  void add_containers() {
    containers_.emplace_back("init", Container{.role = Container::Role::kInit, .executor = true});
    // In these two the executor is the main container, and another one is needed only to save a resource's logs.
    const bool executes = body_["resource"] || body_["data"];
    const JsonView logs = own("archiveLocation")["archiveLogs"];
    if (!executes || (body_["resource"] && (logs ? logs : catalog_.spec("archiveLogs")).is_true()))
      containers_.emplace_back("wait", Container{.executor = true});
    if (executes) containers_.emplace_back("main", Container{.executor = true});
    for (const JsonView layer : {defaults_, body_}) {
      for (const std::string_view main : {"container", "script"}) {
        if (body_[main]) merge_container("main", layer[main], false);
      }
      merge_containers(layer["sidecars"], false);
      merge_containers(layer["initContainers"], true);
    }
    merge_containers(body_["containerSet"]["containers"], false);
  }

  void add_pod_fields(JsonView caller) {
    for (const char* field : kConstraints) {
      json& value = fields_[field] = joined(body_[field], defaults_[field]);
      if (value.empty()) merge_field(value, caller[field]);
      if (value.empty()) value = joined(catalog_.own_spec()[field], catalog_.base_spec()[field]);
    }
    const auto priority_class = own("priorityClassName").text();
    fields_["priorityClassName"] =
        priority_class.empty() ? catalog_.spec("podPriorityClassName").text() : priority_class;
    merge_resources(spec_.resources.pod_level, defaults_["podResources"]);
    merge_resources(spec_.resources.pod_level,
                    own("podResources") ? body_["podResources"] : catalog_.spec("podResources"));
    spec_.shape.claims_devices = own("resourceClaims").size() > 0 || catalog_.spec("resourceClaims").size() > 0;
  }

  void merge_resources(Requirements& into, JsonView resources) {
    into.merge(resources);
    for (const auto& [bound, amounts] : {std::pair("requests", &into.requests), std::pair("limits", &into.limits)}) {
      for (const auto [name, value] : resources[bound].members()) {
        if (!value) amounts->erase(std::string(name));
      }
      std::erase_if(*amounts, [](const auto& entry) { return is_unknown(entry.first); });
    }
    if (is_unknown(resources.text())) {
      spec_.requests_are_open = true;
    } else if (auto fault = find_bad_quantity(resources)) {
      spec_.requests_are_open = true;
      if (has_variables(fault->message)) fault->fix = "Argo fills variables into amounts only in a podSpecPatch";
      spec_.fault = std::move(fault);
    }
  }

  // Containers are lists that merge by name.
  void merge_container(const std::string& name, JsonView container, bool init) {
    auto found = std::ranges::find_if(containers_, [&](const auto& each) {
      return each.first == name && (each.second.role != Container::Role::kMain) == init;
    });
    if (container["$patch"].str() == "delete") {
      if (found != containers_.end()) containers_.erase(found);
      return;
    }
    if (found == containers_.end()) {
      // A patch's new containers come before those that the pod had.
      const auto place = patched_ ? containers_.begin() + (*patched_)++ : containers_.end();
      found = containers_.emplace(place, name, Container{init ? Container::Role::kInit : Container::Role::kMain});
    }
    if (init && container["restartPolicy"].str() == "Always") found->second.role = Container::Role::kSidecar;
    merge_resources(found->second.resources, container["resources"]);
  }

  void merge_containers(JsonView list, bool init) {
    spec_.requests_are_open |= is_unknown(list.str());
    for (const JsonView container : list.items()) {
      const auto name = variables_.fill_known(container["name"].str());
      spec_.requests_are_open |=
          is_unknown(container.str()) || (patched_ && is_unknown(name)) || has_unknown_key(container);
      // The template's own containers differ, whatever their names turn out to be.
      if (container["name"]) merge_container(is_unknown(name) ? container["name"].text() : name, container, init);
    }
  }

  static bool has_unknown_key(JsonView map) {
    for (const auto [key, value] : map.members()) {
      if (is_unknown(key)) return true;
    }
    return false;
  }

  void apply_patch(const std::string& written) {
    if (written.empty()) return;
    const std::string text = variables_.fill_known(written);
    try {
      std::set<std::string> repeats;
      for (const auto& document : read_yaml(text, &repeats)) {
        JsonParser parser;
        merge_patch(parser.parse(document.json));
      }
    } catch (const InputError&) {
      // If it has no unknown value, Argo will refuse the step, and says why.
      spec_.requests_are_open = spec_.constraints_are_open = true;
    }
  }

  void merge_patch(JsonView patch) {
    if (is_unknown(patch.str()) || has_unknown_key(patch)) spec_.requests_are_open = spec_.constraints_are_open = true;
    patched_ = 0;
    merge_containers(patch["containers"], false);
    patched_ = 0;
    merge_containers(patch["initContainers"], true);
    merge_resources(spec_.resources.pod_level, patch["resources"]);
    for (const auto [field, value] : patch.members()) {
      if (field == "priorityClassName" || field == "runtimeClassName" || std::ranges::count(kConstraints, field) > 0)
        merge_field(fields_[std::string(field)], value);
    }
    spec_.shape.claims_devices |= patch["resourceClaims"].size() > 0;
    spec_.requests_are_open |= is_unknown(patch["resourceClaims"].str());
  }

  const Catalog& catalog_;
  JsonView body_;
  JsonView defaults_;
  const Variables& variables_;
  Template& spec_;
  std::vector<std::pair<std::string, Container>> containers_;
  // While a patch is merged: how many containers it has added to the list.
  std::optional<std::ptrdiff_t> patched_;
  // The node constraints and the priority class, with their variables.
  json fields_;
};

}  // namespace

void read_pod_spec(const Catalog& catalog, const TemplateSource& source, const TemplateSource& caller,
                   const Variables& variables, Template& spec) {
  PodBuilder(catalog, source, variables, spec).build(caller.body);
  json keys = json::object();
  for (const JsonView metadata : {source.body["metadata"], catalog.spec("templateDefaults")["metadata"],
                                  catalog.own_spec()["podMetadata"], catalog.base_spec()["podMetadata"]}) {
    for (const auto [key, value] : metadata["annotations"].members()) keys[variables.fill_known(key)] = "";
    read_provisioning(metadata, variables.substitute(), spec);
  }
  spec.shape.wants_topology = !keys.empty() && has_topology_request(JsonParser().parse(to_text(keys)));
}

std::vector<std::string> pod_spec_texts(const Catalog& catalog, const TemplateSource& source,
                                        const TemplateSource& caller) {
  std::vector<std::string> texts;
  for (const JsonView layer :
       {source.body, catalog.spec("templateDefaults"), caller.body, catalog.own_spec(), catalog.base_spec()}) {
    for (const char* field : kConstraints) texts.push_back(layer[field].text());
    for (const char* field : {"podSpecPatch", "priorityClassName", "podPriorityClassName"})
      texts.push_back(layer[field].text());
  }
  return texts;
}

}  // namespace gangway::argo
