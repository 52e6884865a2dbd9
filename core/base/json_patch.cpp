#include "core/base/json_patch.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace gangway {

using nlohmann::json;

namespace {

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

constexpr auto kNeedsEscape = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c) table.at(c) = c < ' ' || c > '~' || c == '"' || c == '\\';
  return table;
}();

// Nearly every string in a patch needs no escaping, and setting up nlohmann's writer costs more than copying one.
void append_string(std::string& out, std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return kNeedsEscape[c]; })) {
    out += dump(text);
  } else {
    ((out += '"') += text) += '"';
  }
}

void append_value(std::string& out, const json& value) {
  if (value.is_string()) return append_string(out, value.get_ref<const std::string&>());
  if (!value.is_structured() || value.empty()) {
    out += dump(value);
    return;
  }
  char before = value.is_object() ? '{' : '[';
  for (auto each = value.begin(); each != value.end(); ++each) {
    out += std::exchange(before, ',');
    if (value.is_object()) {
      append_string(out, each.key());
      out += ':';
    }
    append_value(out, *each);
  }
  out += value.is_object() ? '}' : ']';
}

void append_to_pointer(std::string& pointer, std::string_view part) {
  pointer += '/';
  const auto is_special = [](char c) { return c == '~' || c == '/'; };
  for (const auto* rest = part.begin();;) {
    const auto* special = std::find_if(rest, part.end(), is_special);
    pointer.append(rest, special);
    if (special == part.end()) return;
    pointer += *special == '~' ? "~0" : "~1";
    rest = std::next(special);
  }
}

}  // namespace

std::string json_pointer(std::initializer_list<std::string_view> parts) {
  std::string pointer;
  for (const auto part : parts) append_to_pointer(pointer, part);
  return pointer;
}

std::string to_text(const json& value) {
  if (!value.is_string()) return dump(value);
  std::string text;
  append_string(text, value.get_ref<const std::string&>());
  return text;
}

void JsonPatch::append(std::string_view operation, const std::string& pointer, const json* value) {
  // Enough for a new pod's patch, which would otherwise be copied six times as it grows.
  if (empty()) operations_.reserve(2048);
  operations_.append(empty() ? R"({"op":")" : R"(,{"op":")").append(operation);
  append_string(operations_.append(R"(","path":)"), pointer);
  if (value != nullptr) append_value(operations_.append(R"(,"value":)"), *value);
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
  } else {
    merge_fields(current, changes.get_ref<const json::object_t&>(), pointer);
  }
}

void JsonPatch::merge_fields(JsonView current, const Fields& changes, const std::string& pointer) {
  if (changes.empty()) return;
  if (!current.is_object()) {
    json fresh = json::object();
    fresh.merge_patch(changes);
    if (!fresh.empty()) add(pointer, fresh);
    return;
  }
  std::string inner = pointer;
  for (const auto& [key, change] : changes) {
    const JsonView old = current[key];
    if (!old && change.is_null()) continue;
    inner.resize(pointer.size());
    append_to_pointer(inner, key);
    merge(old, change, inner);
  }
}

}  // namespace gangway
