#include "core/model/settings/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/base/yaml.h"
#include "core/model/stored/names.h"

namespace gangway::value {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view wanted) {
  throw InputError(fmt::format("\"{}\" is not {}", printable(text, 80), wanted));
}

}  // namespace

std::size_t index_among(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) refuse(text, fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

std::string name(std::string_view text) {
  if (!is_dns_subdomain(text) || text.size() > 63)
    refuse(text, "a name of at most 63 lower-case letters, digits, dots and hyphens");
  return std::string(text);
}

int count(std::string_view text, int least, int most) {
  const auto number = parse_integer(text).value_or(-1);
  if (number < least || number > INT32_MAX) refuse(text, fmt::format("a whole number of {} or more", least));
  if (number > most) refuse(text, fmt::format("a whole number of at most {}", most));
  return static_cast<int>(number);
}

Duration duration(std::string_view text) {
  const auto parsed = parse_duration(text).value_or(Duration(0));
  if (parsed < std::chrono::seconds(1)) refuse(text, "a duration of 1s or more, such as 20s or 1h30m");
  return parsed;
}

std::optional<Duration> duration_or_none(std::string_view text) {
  const bool is_zero = text == "0" || parse_duration(text) == Duration(0);
  return is_zero ? std::nullopt : std::optional(duration(text));
}

Resources resources(std::string_view text) {
  const auto documents = read_yaml(text);
  JsonParser parser;
  Resources amounts = check_resources(documents.size() == 1 ? parser.parse(documents[0].json) : JsonView());
  if (amounts.empty()) refuse(text, "a map with an amount above zero");
  return amounts;
}

}  // namespace gangway::value
