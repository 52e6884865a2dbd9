// Builds an RFC 6902 patch.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "core/base/json_view.h"

namespace gangway {

// An RFC 6901 pointer from its unescaped parts.
std::string json_pointer(std::initializer_list<std::string_view> parts);

// `value` as JSON. Broken UTF-8 is replaced, where nlohmann's own dump would throw.
std::string to_text(const nlohmann::json& value);

class JsonPatch {
 public:
  using Fields = std::map<std::string, nlohmann::json, std::less<>>;

  void add(const std::string& pointer, const nlohmann::json& value) { append("add", pointer, &value); }
  void test(const std::string& pointer, const nlohmann::json& value) { append("test", pointer, &value); }
  void remove(const std::string& pointer) { append("remove", pointer, nullptr); }

  // Adds the operations that have the effect of the RFC 7386 merge patch `changes` on `current`, the value at
  // `pointer`. What is already so is left out.
  void merge(JsonView current, const nlohmann::json& changes, const std::string& pointer = "");
  // As merge(), for the fields of a map.
  void merge_fields(JsonView current, const Fields& changes, const std::string& pointer);

  [[nodiscard]] bool empty() const { return operations_.empty(); }
  [[nodiscard]] std::string text() const { return "[" + operations_ + "]"; }

 private:
  void append(std::string_view operation, const std::string& pointer, const nlohmann::json* value);
  std::string operations_;
};

}  // namespace gangway
