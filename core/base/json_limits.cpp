#include "core/base/json_limits.h"

#include <algorithm>

#include "core/base/text.h"

namespace gangway {
namespace {

// Takes a string, a number or else one character off the front of `json`.
std::string_view take_token(std::string_view& json) {
  std::size_t length = 1;
  if (json[0] == '"') {
    while (length < json.size() && json[length] != '"') length += json[length] == '\\' ? 2 : 1;
    ++length;
  } else {
    length = std::max(length, json.find_first_not_of("-+.eE0123456789"));
  }
  const auto token = json.substr(0, length);
  json.remove_prefix(token.size());
  return token;
}

}  // namespace

std::string within_limits(std::string_view json, std::size_t deepest) {
  constexpr std::size_t kSafeDigits = 18;
  std::string out;
  std::size_t depth = 0;
  while (!json.empty()) {
    const auto token = take_token(json);
    if ((token == "[" || token == "{") && ++depth == deepest + 1) out += "null";
    if (depth <= deepest) {
      out += token;
      const bool is_integer = token.find_first_not_of("-0123456789") == std::string_view::npos;
      if (is_integer && token.size() > kSafeDigits && !parse_integer(token)) out += ".0";
    }
    if ((token == "]" || token == "}") && depth > 0) --depth;
  }
  return out;
}

}  // namespace gangway
