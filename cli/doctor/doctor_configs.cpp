#include "cli/doctor/doctor_configs.h"

#include "core/base/yaml.h"

namespace gangway::cli {
namespace {

std::vector<YamlDocument> documents_in(JsonView text) {
  try {
    return read_yaml(text.str());
  } catch (const InputError&) {
    // Not every file need be YAML.
    return {};
  }
}

JsonView first_document(JsonView text, JsonParser& parser) {
  const auto documents = documents_in(text);
  return documents.empty() ? JsonView() : parser.parse(documents.front().json);
}

}  // namespace

JsonView kueue_configuration(const Facts& facts, JsonParser& parser) {
  for (const JsonView map : facts.kueue_config.items) {
    for (const auto file : map["data"].members()) {
      for (const auto& document : documents_in(file.value)) {
        if (const JsonView config = parser.parse(document.json); config["kind"].str() == "Configuration") return config;
      }
    }
  }
  return {};
}

// Argo takes its configuration as one key for each field, or whole under the key `config`.
JsonView argo_executor(const Facts& facts, JsonParser& parser) {
  if (facts.argo_config.items.empty()) return {};
  const JsonView data = facts.argo_config.items.front()["data"];
  return data["config"] ? first_document(data["config"], parser)["executor"] : first_document(data["executor"], parser);
}

JsonView tekton_setting(const Facts& facts, std::string_view config_map, std::string_view key, JsonParser& parser) {
  for (const JsonView map : facts.tekton_config.items) {
    if (map["metadata"]["name"].str() == config_map) return first_document(map["data"][key], parser);
  }
  return {};
}

std::string argo_config_name(const Program& argo) {
  constexpr std::string_view kFlag = "--configmap";
  std::string_view previous;
  for (const char* list : {"command", "args"}) {
    for (const JsonView item : argo.container[list].items()) {
      const auto word = item.str();
      if (previous == kFlag) return std::string(word);
      if (word.starts_with(std::string(kFlag) + "=")) return std::string(word.substr(kFlag.size() + 1));
      previous = word;
    }
  }
  return "workflow-controller-configmap";
}

}  // namespace gangway::cli
