#include "cli/plan/parameters.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "core/base/json_patch.h"
#include "core/base/yaml.h"

namespace gangway::cli {
namespace {

using nlohmann::json;

// Where a manifest keeps its values, and the parameters that it takes.
struct Signature {
  std::string list;
  std::string field = "value";
  // Each with its type: string, array or object.
  std::map<std::string, std::string> types;

  // What comes first wins.
  void declare(JsonView parameters) {
    for (const JsonView parameter : parameters.items()) {
      const JsonView sample = parameter[parameter["default"] ? "default" : "value"];
      const char* inferred = sample.is_array() ? "array" : sample.is_object() ? "object" : "string";
      types.emplace(parameter["name"].text(), parameter["type"] ? parameter["type"].text() : inferred);
    }
  }
};

JsonView referred_spec(std::string_view kind, std::string_view ns, JsonView reference, const Library& library,
                       JsonParser& parser) {
  const auto document = library.find(kind, ns, reference["name"].str());
  return document ? parser.try_parse(*document)["spec"] : JsonView();
}

// A Workflow may use a parameter that only its submitter gives.
void declare_used(const std::string& text, Signature& signature) {
  constexpr std::string_view kPrefix = "workflow.parameters.";
  for (auto at = text.find(kPrefix); at != std::string::npos; at = text.find(kPrefix, at)) {
    at += kPrefix.size();
    const auto end = std::find_if_not(text.begin() + static_cast<std::ptrdiff_t>(at), text.end(),
                                      [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
    std::string name(text.begin() + static_cast<std::ptrdiff_t>(at), end);
    // Argo itself defines this one, as all of them together.
    if (!name.empty() && name != "json") signature.types.emplace(std::move(name), "string");
  }
}

Signature argo_signature(JsonView object, const Library& library) {
  const std::string pointer = object["kind"].str() == "CronWorkflow" ? "/spec/workflowSpec" : "/spec";
  const JsonView own = object.at_pointer(pointer);
  const JsonView reference = own["workflowTemplateRef"];
  JsonParser parser;
  const JsonView base =
      reference["clusterScope"].is_true()
          ? referred_spec("ClusterWorkflowTemplate", "", reference, library, parser)
          : referred_spec("WorkflowTemplate", object["metadata"]["namespace"].str(), reference, library, parser);
  Signature signature{pointer + "/arguments/parameters"};
  const auto entrypoint = (own["entrypoint"] ? own : base)["entrypoint"].str();
  for (const JsonView spec : {own, base}) {
    if (!spec) continue;
    signature.declare(spec["arguments"]["parameters"]);
    for (const JsonView body : spec["templates"].items()) {
      if (body["name"].str() == entrypoint) signature.declare(body["inputs"]["parameters"]);
    }
    declare_used(spec.dump(), signature);
  }
  // Argo's values are text, even those that hold a list.
  for (auto& entry : signature.types) entry.second = "string";
  return signature;
}

Signature tekton_signature(JsonView object, const Library& library) {
  const auto kind = object["kind"].str();
  const JsonView spec = object["spec"];
  const bool is_pipeline = kind.starts_with("Pipeline");
  Signature signature{"/spec/params", kind.ends_with("Run") ? "value" : "default"};
  JsonParser parser;
  signature.declare(spec[is_pipeline ? "pipelineSpec" : "taskSpec"]["params"]);
  signature.declare(referred_spec(is_pipeline ? "Pipeline" : "Task", object["metadata"]["namespace"].str(),
                                  spec[is_pipeline ? "pipelineRef" : "taskRef"], library, parser)["params"]);
  signature.declare(spec["params"]);
  return signature;
}

json typed_value(const std::string& name, const std::string& type, const std::string& text) {
  if (type != "array" && type != "object") return text;
  if (type == "array" && !text.starts_with('[')) {
    json items = json::array();
    std::istringstream parts(text);
    for (std::string item; std::getline(parts, item, ',');) items.push_back(item);
    return items;
  }
  json value;
  try {
    if (const auto documents = read_yaml(text); documents.size() == 1) value = json::parse(documents[0].json);
  } catch (const InputError&) {
    // The message below shows the right form, which helps more than the parser's.
  }
  if (type == "array" ? value.is_array() : value.is_object()) return value;
  throw InputError(fmt::format("parameter {} is an {}; write it as {}", name, type,
                               type == "array" ? "a,b or [a, b]" : "{key: value}"));
}

// Makes the list at `pointer`, and the maps on the way to it. What stands there and is of another type is replaced.
json& list_at(json& object, const std::string& pointer) {
  json* at = &object;
  std::istringstream keys(pointer.substr(1));
  for (std::string key; std::getline(keys, key, '/');) {
    if (!at->is_object()) *at = json::object();
    at = &(*at)[key];
  }
  if (!at->is_array()) *at = json::array();
  return *at;
}

}  // namespace

std::set<std::string> set_parameters(json& object, const Parameters& values, const Library& library) {
  JsonParser parser;
  const JsonView view = parser.parse(to_text(object));
  const Signature signature = view["apiVersion"].str().starts_with("tekton.dev/") ? tekton_signature(view, library)
                                                                                  : argo_signature(view, library);
  std::set<std::string> names;
  for (const auto& [name, type] : signature.types) {
    names.insert(name);
    const auto given = values.find(name);
    if (given == values.end()) continue;
    json& list = list_at(object, signature.list);
    const auto found = std::find_if(list.begin(), list.end(), [&](const json& entry) {
      return entry.contains("name") && entry["name"] == given->first;
    });
    json& entry = found != list.end() ? *found : list.emplace_back(json{{"name", name}});
    entry.erase("valueFrom");
    entry[signature.field] = typed_value(name, type, given->second);
  }
  return names;
}

}  // namespace gangway::cli
