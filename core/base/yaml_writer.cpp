#include <yaml-cpp/emitter.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/yaml.h"

namespace gangway {
namespace {

// yaml-cpp would write the text "true" or "12" bare, and kubectl would read those as other types.
void emit_text(YAML::Emitter& out, std::string_view text) {
  const bool is_word = !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '/' || c == '-';
  }) && std::isalnum(static_cast<unsigned char>(text.front())) != 0;
  if (!is_word || read_yaml("[" + std::string(text) + "]").front().json != nlohmann::json::array({text}).dump())
    out << YAML::DoubleQuoted;
  out << std::string(text);
}

void emit(YAML::Emitter& out, JsonView value) {
  if (value.is_string()) return emit_text(out, value.str());
  if (!value.is_object() && !value.is_array()) {
    out << value.dump();
    return;
  }
  if (value.size() == 0) out << YAML::Flow;
  out << (value.is_object() ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& [key, field] : value.members()) {
    emit_text(out, key);
    emit(out, field);
  }
  for (const JsonView item : value.items()) emit(out, item);
  out << (value.is_object() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

std::string write_yaml(JsonView value) {
  YAML::Emitter out;
  out.SetOutputCharset(YAML::EscapeNonAscii);
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace gangway
