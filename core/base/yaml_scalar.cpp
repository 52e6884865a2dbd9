#include "core/base/yaml_scalar.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

namespace gangway {
namespace {

using Spellings = std::array<std::string_view, 11>;
constexpr Spellings kTrue{"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"};
constexpr Spellings kFalse{"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"};

template <class Number>
std::optional<Number> whole_of(std::string_view text, auto format) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, format);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

std::optional<std::uint64_t> magnitude(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return whole_of<std::uint64_t>(digits, 10);
  switch (digits[1]) {
    case 'x':
    case 'X':
      return whole_of<std::uint64_t>(digits.substr(2), 16);
    case 'o':
    case 'O':
      return whole_of<std::uint64_t>(digits.substr(2), 8);
    case 'b':
    case 'B':
      return whole_of<std::uint64_t>(digits.substr(2), 2);
    default:
      return whole_of<std::uint64_t>(digits, 8);
  }
}

}  // namespace

std::optional<std::string> yaml_literal(std::string_view text) {
  if (std::ranges::find(kTrue, text) != kTrue.end()) return "true";
  if (std::ranges::find(kFalse, text) != kFalse.end()) return "false";
  if (text.find_first_of("+-.0123456789") != 0) return std::nullopt;

  const bool negative = text[0] == '-';
  std::string digits(text.substr(negative || text[0] == '+' ? 1 : 0));
  std::erase(digits, '_');
  if (digits.find_first_of(".0123456789") != 0) return std::nullopt;
  constexpr auto kMostNegative = std::uint64_t{1} << 63;
  if (const auto value = magnitude(digits); value && (!negative || *value <= kMostNegative)) {
    return fmt::format("{}{}", negative && *value != 0 ? "-" : "", *value);
  }
  if (const auto value = whole_of<double>(digits, std::chars_format::general)) {
    return fmt::format("{}", negative ? -*value : *value);
  }
  return std::nullopt;
}

}  // namespace gangway
