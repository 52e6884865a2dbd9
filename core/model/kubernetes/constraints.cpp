#include "core/model/kubernetes/constraints.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "core/base/json_patch.h"

namespace gangway {
namespace {

using nlohmann::json;

// nullopt if any key or text within `value` has a variable that is not known.
std::optional<json> filled_json(JsonView value, const Substitute& fill) {
  if (value.is_string()) {
    const auto text = fill(value.str());
    return text ? std::optional<json>(*text) : std::nullopt;
  }
  if (!value.is_array() && !value.is_object()) return std::optional<json>(value ? json::parse(value.dump()) : json());
  std::optional<json> result(value.is_array() ? json::array() : json::object());
  for (const JsonView item : value.items()) {
    auto filled = filled_json(item, fill);
    if (!filled) return std::nullopt;
    result->push_back(std::move(*filled));
  }
  for (const auto [key, member] : value.members()) {
    const auto name = fill(key);
    auto filled = filled_json(member, fill);
    if (!name || !filled) return std::nullopt;
    (*result)[*name] = std::move(*filled);
  }
  return result;
}

// The entries of a map or list that are known in full.
json known_entries(JsonView field, const Substitute& fill, bool& open) {
  json known;
  open |= field.is_string() && !fill(field.str());
  for (const JsonView item : field.items()) {
    auto filled = filled_json(item, fill);
    open |= !filled;
    if (filled) known.push_back(std::move(*filled));
  }
  for (const auto [key, member] : field.members()) {
    const auto name = fill(key);
    auto filled = filled_json(member, fill);
    open |= !name || !filled;
    if (name && filled) known[*name] = std::move(*filled);
  }
  return known;
}

}  // namespace

void read_constraints(std::span<const JsonView> pod_specs, const Substitute& fill, Template& spec) {
  const auto nearest = [&](std::string_view field) {
    const auto found = std::ranges::find_if(
        pod_specs, [&](JsonView each) { return each[field].size() > 0 || !each[field].str().empty(); });
    return found == pod_specs.end() ? JsonView() : (*found)[field];
  };
  json known;
  for (const char* field : {"affinity", "nodeSelector", "tolerations"}) {
    if (const JsonView value = nearest(field)) known[field] = known_entries(value, fill, spec.constraints_are_open);
  }
  if (!known.is_null()) {
    JsonParser parser;
    spec.shape.node_constraints = read_node_constraints(std::array{parser.parse(to_text(known))});
  }
  const auto priority_class = fill(nearest("priorityClassName").str());
  spec.constraints_are_open |= !priority_class;
  spec.pod_priority_class = priority_class.value_or("");
  const auto runtime_class = fill(nearest("runtimeClassName").str());
  spec.requests_are_open |= !runtime_class;
  spec.runtime_class = runtime_class.value_or("");
}

}  // namespace gangway
