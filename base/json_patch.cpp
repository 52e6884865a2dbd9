#include "base/json_patch.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gangway {

using nlohmann::json;

namespace {

// Nearly every string in a patch needs no escaping, and setting up nlohmann's writer costs more than copying one.
void append_string(std::string& out, const std::string& text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += to_text(text);
  }
}

}  // namespace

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
  append_string(operations_.append(R"(","path":)"), pointer);
  if (value != nullptr && value->is_string()) {
    append_string(operations_.append(R"(,"value":)"), value->get_ref<const std::string&>());
  } else if (value != nullptr) {
    operations_.append(R"(,"value":)").append(to_text(*value));
  }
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
