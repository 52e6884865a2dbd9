#include "base/json_patch.h"

#include <nlohmann/json.hpp>

namespace gangway {

using nlohmann::json;

std::string json_pointer(std::initializer_list<std::string_view> parts) {
  std::string pointer;
  for (const auto part : parts) {
    pointer += '/';
    for (const char c : part) {
      if (c == '~' || c == '/') {
        pointer += c == '~' ? "~0" : "~1";
      } else {
        pointer += c;
      }
    }
  }
  return pointer;
}

std::string to_text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

void JsonPatch::append(std::string_view operation, const std::string& pointer, const json* value) {
  operations_.append(empty() ? R"({"op":")" : R"(,{"op":")").append(operation);
  operations_.append(R"(","path":)").append(to_text(pointer));
  if (value != nullptr) operations_.append(R"(,"value":)").append(to_text(*value));
  operations_ += '}';
}

void JsonPatch::merge(JsonView current, const json& changes, const std::string& pointer) {
  if (changes.is_null()) {
    if (current) remove(pointer);
  } else if (!changes.is_object()) {
    const bool same = changes.is_string()
                          ? current.is_string() && current.str() == changes.get_ref<const std::string&>()
                          : current && current.dump() == to_text(changes);
    if (!same) add(pointer, changes);
  } else if (current.is_object()) {
    for (auto change = changes.begin(); change != changes.end(); ++change) {
      const JsonView old = current[change.key()];
      if (old || !change->is_null()) merge(old, *change, pointer + json_pointer({change.key()}));
    }
  } else {
    json fresh = json::object();
    fresh.merge_patch(changes);
    if (!fresh.empty()) add(pointer, fresh);
  }
}

}  // namespace gangway
