#include "core/base/time.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

namespace gangway {
namespace {

using namespace std::chrono_literals;

std::string date_and_time(Time time) {
  return fmt::format("{:%FT%T}",
                     fmt::gmtime(std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count()));
}

// Takes a number with an optional fraction off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || stop != digits.data() + digits.size()) return std::nullopt;
  text.remove_prefix(digits.size());
  return value;
}

}  // namespace

Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::optional<Time> parse_time(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  std::string_view tail(rest);
  const auto fraction = tail.starts_with('.') ? take_number(tail) : 0.0;
  std::tm zone{};
  rest = strptime(tail.data(), "%z", &zone);
  if (!fraction || rest == nullptr || *rest != '\0') return std::nullopt;
  const Time time = Time(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff)) +
                    std::chrono::round<Duration>(std::chrono::duration<double>(*fraction));
  // An offset or a fraction can lead out of the years that RFC 3339 can write.
  const auto year = std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(time)).year();
  return year >= 0y && year <= 9999y ? std::optional(time) : std::nullopt;
}

std::string format_time(Time time) { return date_and_time(time) + "Z"; }

std::string format_micro_time(Time time) {
  return fmt::format("{}.{:03}000Z", date_and_time(time),
                     (time - std::chrono::floor<std::chrono::seconds>(time)).count());
}

std::optional<Duration> parse_duration(std::string_view text) {
  struct Unit {
    std::string_view name;
    double milliseconds;
  };
  constexpr std::array<Unit, 4> kUnits{{{"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 3.6e6}}};
  constexpr double kLongest = 9.2e12;  // Go's own limit, about 290 years
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    const auto number = take_number(text);
    const auto* unit = std::ranges::find_if(kUnits, [&](const Unit& each) { return text.starts_with(each.name); });
    if (!number || unit == kUnits.end()) return std::nullopt;
    text.remove_prefix(unit->name.size());
    total += *number * unit->milliseconds;
  }
  if (total > kLongest) return std::nullopt;
  return Duration(static_cast<Duration::rep>(total));
}

std::optional<Duration> parse_age(std::string_view text) {
  const auto unit = text.find('d');
  if (unit == std::string_view::npos) return parse_duration(text);
  const auto hours = parse_duration(std::string(text.substr(0, unit)) + "h");
  const auto rest = unit + 1 == text.size() ? Duration(0) : parse_duration(text.substr(unit + 1));
  const bool is_number = text.find_first_not_of("0123456789") == unit;
  return hours && rest && is_number ? std::optional(*hours * 24 + *rest) : std::nullopt;
}

Duration length_of_union(std::vector<TimeSpan> spans) {
  std::ranges::sort(spans);
  Duration length{};
  Time covered;
  for (const auto& [from, to] : spans) {
    length += std::max(Duration(0), to - std::max(from, covered));
    covered = std::max(covered, to);
  }
  return length;
}

std::string format_duration(Duration duration) {
  const auto seconds = std::max(duration, 0ms) / 1s;
  const auto two = [](auto large, char large_unit, auto small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return two(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return two(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  return two(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
}

}  // namespace gangway
