#include "core/model/kueue/flavor.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_patch.h"
#include "core/base/text.h"

namespace gangway {
namespace {

using nlohmann::json;
using NodeLabels = std::map<std::string, std::string>;

// No node has this value. It tells Gangway's expressions from an author's, also for whoever reads the pod.
constexpr std::string_view kOurExclusion = "ruled-out-by-gangway";

bool tolerates(JsonView toleration, const Taint& taint) {
  const auto key = toleration["key"].str();
  const auto effect = toleration["effect"].str();
  const bool any_value = toleration["operator"].str() == "Exists";
  return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (any_value || toleration["value"].text() == taint.value);
}

bool is_tolerated(const Taint& taint, JsonView own, const Flavor& flavor) {
  for (const JsonView toleration : own.items()) {
    if (tolerates(toleration, taint)) return true;
  }
  JsonParser parser;
  const auto is_given = [&](const std::string& text) { return tolerates(parser.try_parse(text), taint); };
  return taint.effect == "PreferNoSchedule" || std::ranges::any_of(flavor.additions.tolerations, is_given);
}

bool label_satisfies(const std::string& value, JsonView expression) {
  const auto test = expression["operator"].str();
  bool is_listed = false;
  std::optional<std::int64_t> bound;
  for (const JsonView listed : expression["values"].items()) {
    is_listed |= listed.text() == value;
    bound = listed.integer();
  }
  if (test == "In" || test == "NotIn") return is_listed == (test == "In");
  if (test != "Gt" && test != "Lt") return test == "Exists";
  const auto number = parse_integer(value);
  return number && bound && (test == "Gt" ? number > bound : number < bound);
}

// A label that the flavor does not have is left to the scheduler.
bool labels_satisfy(const NodeLabels& labels, JsonView term) {
  for (const JsonView expression : term["matchExpressions"].items()) {
    const auto label = labels.find(expression["key"].text());
    if (label != labels.end() && !label_satisfies(label->second, expression)) return false;
  }
  return true;
}

JsonView required_terms(JsonView constraints) {
  return constraints["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
}

json device_toleration(const std::string& resource) {
  return {{"key", resource}, {"operator", "Exists"}, {"effect", "NoSchedule"}};
}

json constraints_of(const Shape& shape) {
  return shape.node_constraints.empty() ? json::object() : json::parse(shape.node_constraints);
}

}  // namespace

bool is_extended_resource(std::string_view name) {
  return name.find('/') != std::string_view::npos && name.find("kubernetes.io/") == std::string_view::npos;
}

bool may_run_on(const Shape& shape, const Flavor& flavor) {
  if (shape.node_constraints.empty() && flavor.taints.empty()) return true;
  JsonParser parser;
  const JsonView constraints = parser.try_parse(shape.node_constraints);
  const NodeLabels& labels = flavor.additions.node_selector;
  const auto agrees = [selector = constraints["nodeSelector"]](const auto& label) {
    return !selector[label.first] || selector[label.first].text() == label.second;
  };
  const auto tolerated = [&](const Taint& taint) { return is_tolerated(taint, constraints["tolerations"], flavor); };
  if (!std::ranges::all_of(labels, agrees) || !std::ranges::all_of(flavor.taints, tolerated)) return false;
  const JsonView terms = required_terms(constraints);
  for (const JsonView term : terms.items()) {
    if (labels_satisfy(labels, term)) return true;
  }
  return terms.size() == 0;
}

// Kubernetes lets a gated pod's terms gain expressions at their ends, and nothing else.
std::string node_affinity_without(const Shape& shape, std::span<const NodeLabel> labels) {
  json affinity = constraints_of(shape)["affinity"]["nodeAffinity"];
  json& terms = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
  if (terms.empty()) terms.emplace_back();
  for (json& term : terms) {
    for (const auto& [key, value] : labels)
      term["matchExpressions"].push_back(
          {{"key", key}, {"operator", "NotIn"}, {"values", json::array({value, kOurExclusion})}});
  }
  return to_text(affinity);
}

Shape without_nodes(Shape shape, std::span<const NodeLabel> labels) {
  if (labels.empty()) return shape;
  json constraints = constraints_of(shape);
  constraints["affinity"]["nodeAffinity"] = json::parse(node_affinity_without(shape, labels));
  shape.node_constraints = to_text(constraints);
  return shape;
}

bool is_narrowed(const Shape& shape) { return shape.node_constraints.find(kOurExclusion) != std::string::npos; }

Shape as_authored(Shape shape) {
  if (!is_narrowed(shape)) return shape;
  json constraints = constraints_of(shape);
  json::json_pointer at("/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
  if (!constraints.contains(at)) return shape;
  auto& terms = constraints[at].get_ref<json::array_t&>();
  for (json& term : terms) {
    if (!term.contains("matchExpressions")) continue;
    auto& expressions = term["matchExpressions"].get_ref<json::array_t&>();
    std::erase_if(expressions, [](const json& each) { return each.dump().find(kOurExclusion) != std::string::npos; });
    if (expressions.empty()) term.erase("matchExpressions");
  }
  std::erase_if(terms, [](const json& term) { return term.empty(); });
  for (; !at.empty() && constraints[at].empty(); at.pop_back()) constraints[at.parent_pointer()].erase(at.back());
  shape.node_constraints = constraints.empty() ? "" : to_text(constraints);
  return shape;
}

bool demands_node_label(const Shape& shape, const NodeLabel& label) {
  JsonParser parser;
  const JsonView constraints = parser.try_parse(shape.node_constraints);
  bool is_demanded = constraints["nodeSelector"][label.first].text() == label.second;
  for (const JsonView term : required_terms(constraints).items()) {
    for (const JsonView each : term["matchExpressions"].items()) {
      is_demanded |= each["key"].str() == label.first && each["operator"].str() == "In" && each["values"].size() == 1 &&
                     label_satisfies(label.second, each);
    }
  }
  return is_demanded;
}

bool has_pod_affinity(const Shape& shape) {
  JsonParser parser;
  const JsonView affinity = parser.try_parse(shape.node_constraints)["affinity"]["podAffinity"];
  return affinity["requiredDuringSchedulingIgnoredDuringExecution"].size() > 0;
}

bool is_sent_to(const Shape& shape, const Flavor& flavor) {
  JsonParser parser;
  const JsonView selector = parser.try_parse(shape.node_constraints)["nodeSelector"];
  const NodeLabels& labels = flavor.additions.node_selector;
  return !labels.empty() &&
         std::ranges::all_of(labels, [&](const auto& label) { return selector[label.first].text() == label.second; });
}

Shape with_device_tolerations(Shape shape) {
  for (const auto& [name, amount] : shape.requests) {
    if (!is_extended_resource(name)) continue;
    json constraints = constraints_of(shape);
    json& tolerations = constraints["tolerations"];
    if (!tolerations.is_array()) tolerations = json::array();
    const json toleration = device_toleration(name);
    if (std::find(tolerations.begin(), tolerations.end(), toleration) == tolerations.end())
      tolerations.push_back(toleration);
    shape.node_constraints = to_text(constraints);
  }
  return shape;
}

std::string comparable_constraints(const Shape& shape) {
  if (shape.node_constraints.empty()) return "";
  json constraints = constraints_of(as_authored(shape));
  if (json& tolerations = constraints["tolerations"]; tolerations.is_array()) {
    for (const auto& [name, amount] : shape.requests) {
      if (is_extended_resource(name)) std::erase(tolerations.get_ref<json::array_t&>(), device_toleration(name));
    }
  }
  if (constraints["tolerations"].empty()) constraints.erase("tolerations");
  return constraints.empty() ? "" : to_text(constraints);
}

}  // namespace gangway
