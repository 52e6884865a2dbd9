#include "engines/argo/templates.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/json_patch.h"
#include "base/text.h"
#include "base/yaml.h"

namespace gangway::argo {
namespace {

using nlohmann::json;

// Containers are lists that merge by name, as in a podSpecPatch. Only what decides their requests is kept.
void merge_container(json& list, std::string_view name, JsonView container) {
  auto found = std::find_if(list.begin(), list.end(), [&](const json& each) { return each["name"] == name; });
  if (found == list.end()) found = list.insert(list.end(), json{{"name", name}});
  if (container["restartPolicy"]) (*found)["restartPolicy"] = container["restartPolicy"].text();
  for (const char* bound : {"requests", "limits"}) {
    for (const auto [resource, amount] : container["resources"][bound].members()) {
      (*found)["resources"][bound][std::string(resource)] = amount.text();
    }
  }
}

void merge_containers(json& list, JsonView containers) {
  for (const JsonView container : containers.items()) merge_container(list, container["name"].str(), container);
}

void apply_pod_spec_patch(json& spec, const std::optional<std::string>& text) {
  if (!text || text->empty()) return;
  try {
    for (const auto& document : read_yaml(*text)) {
      JsonParser parser;
      const JsonView patch = parser.parse(document.json);
      merge_containers(spec["containers"], patch["containers"]);
      merge_containers(spec["initContainers"], patch["initContainers"]);
    }
  } catch (const InputError&) {
    // Argo will refuse the step, and says why.
  }
}

// What Argo has copied from the podMetadata into a template is not the template's own.
void drop_run_wide(Settings& own, JsonView metadata, JsonView pod_metadata) {
  const Settings written = read_settings(metadata);
  for (const auto& setting : read_settings(pod_metadata)) {
    const bool kept =
        static_cast<bool>(metadata["annotations"][fmt::format("{}{}", kKeptPrefix, key_name(setting.key))]);
    if (!kept && std::ranges::count(written, setting) > 0) own.erase(setting.key);
  }
}

// Argo takes a bare number as seconds.
std::optional<Duration> read_timeout(std::string_view text) {
  return parse_duration(parse_integer(text) ? fmt::format("{}s", text) : std::string(text));
}

}  // namespace

Node::Kind kind_of(JsonView body) {
  if (body["steps"] || body["dag"]) return Node::Kind::kGraph;
  if (body["suspend"]) return Node::Kind::kWait;
  const bool makes_pod =
      body["container"] || body["script"] || body["containerSet"] || body["resource"] || body["data"];
  return makes_pod ? Node::Kind::kStep : Node::Kind::kOther;
}

std::vector<std::string> TemplateReader::variable_texts(const Source& source) const {
  std::vector<std::string> texts;
  for (const JsonView body : {source.body, source.original, catalog_.spec("templateDefaults")}) {
    for (const std::string_view map : {"labels", "annotations"}) {
      for (const auto [key, value] : body["metadata"][map].members()) {
        texts.emplace_back(key);
        if (map == "labels" || has_variables(key) || find_key(key) || key.starts_with(kKeptPrefix))
          texts.push_back(value.text());
      }
    }
    texts.push_back(body["podSpecPatch"].text());
    texts.push_back(body["timeout"].text());
  }
  texts.push_back(catalog_.spec("podSpecPatch").text());
  std::erase_if(texts, [](const std::string& text) { return !has_variables(text); });
  return texts;
}

Settings TemplateReader::settings(const Source& source, const Variables& variables, bool final) const {
  const bool has_pod = kind_of(source.body) == Node::Kind::kStep;
  Settings result;
  for (const JsonView body : {source.original ? source.original : source.body, catalog_.spec("templateDefaults")}) {
    Settings own = read_settings(body["metadata"], variables.substitute());
    if (final) {
      // What only Argo can fill in is read from the pod. Anywhere else it is reported as not valid.
      for (const auto& setting : read_final_settings(body["metadata"], variables.substitute())) {
        if (!has_pod || !is_inherited(setting.key)) own.set(setting.key, setting.value);
      }
    }
    if (catalog_.has_started() && !source.original) drop_run_wide(own, body["metadata"], catalog_.spec("podMetadata"));
    result.inherit(own);
  }
  return result;
}

Resources TemplateReader::requests(const Source& source, const Variables& variables) const {
  const JsonView body = source.body;
  json spec{{"containers", json::array()}, {"initContainers", json::array()}};
  for (const std::string_view main : {"container", "script"}) {
    if (!body[main]) continue;
    merge_container(spec["containers"], "main", catalog_.spec("templateDefaults")[main]);
    merge_container(spec["containers"], "main", body[main]);
  }
  merge_containers(spec["containers"], body["containerSet"]["containers"]);
  merge_containers(spec["containers"], catalog_.field(source, "sidecars"));
  merge_containers(spec["initContainers"], catalog_.field(source, "initContainers"));
  apply_pod_spec_patch(spec, variables.fill(catalog_.spec("podSpecPatch").text()));
  apply_pod_spec_patch(spec, variables.fill(catalog_.field(source, "podSpecPatch").text()));
  return pod_requests(JsonParser().parse(to_text(spec)));
}

std::shared_ptr<const Template> TemplateReader::read(const Source& source, const Source& caller,
                                                     const Variables& variables, bool final) {
  const auto [texts, fresh] = variable_texts_.try_emplace(source.id);
  if (fresh) texts->second = variable_texts(source);
  std::string key = source.id + '\0' + caller.id;
  for (const auto& text : texts->second) key.append(1, '\0').append(variables.fill(text).value_or(final ? "\1" : "\2"));
  auto& made = made_[key];
  if (made) return made;

  const JsonView body = source.body;
  Template spec{.name = body["name"].text(), .settings = settings(source, variables, final), .pointer = source.pointer};
  for (const std::string_view map : {"labels", "annotations"}) {
    for (const auto [name, value] : body["metadata"][map].members()) {
      const auto filled = variables.fill(name);
      spec.open_keys |= !filled;
      if (filled && map == "labels") spec.labels.emplace_back(*filled, variables.fill(value.text()).value_or(""));
    }
  }
  if (kind_of(body) == Node::Kind::kStep) {
    const std::array placements{body, catalog_.spec("templateDefaults"), caller.body, catalog_.own_spec(),
                                catalog_.base_spec()};
    spec.shape = {requests(source, variables), read_node_constraints(placements)};
    spec.executor = true;
    spec.daemon = body["daemon"].is_true();
    spec.launcher = static_cast<bool>(body["resource"]);
    spec.runs_once = body["resource"]["action"].str() == "create";
    spec.memoized = static_cast<bool>(body["memoize"]);
    spec.timeout = read_timeout(variables.fill(catalog_.field(source, "timeout").text()).value_or(""));
  } else if (const auto limit = catalog_.field(source, "parallelism").integer(); limit > 0) {
    spec.parallelism = std::min<std::int64_t>(*limit, INT32_MAX);
  }
  made = std::make_shared<const Template>(std::move(spec));
  return made;
}

}  // namespace gangway::argo
