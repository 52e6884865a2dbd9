#include "cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/base/json_view.h"
#include "core/base/text.h"

namespace gangway::cli {
namespace {

constexpr std::size_t kGap = 3;

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(printable(text), [](char c) { return (c & 0xc0) != 0x80; }));
}

}  // namespace

Tone tone_of(Severity severity) {
  if (severity == Severity::kError) return Tone::kBad;
  return severity == Severity::kWarning ? Tone::kWarning : Tone::kFaint;
}

Style Style::of_stdout() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return {isatty(STDOUT_FILENO) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
}

std::string Style::paint(Tone tone, std::string_view text) const {
  constexpr std::array kCodes{0, 1, 2, 32, 33, 31};
  if (!colour || tone == Tone::kPlain || text.empty()) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(tone)), printable(text));
}

std::string table(std::span<const std::string_view> headings, std::span<const Row> rows, const Style& style) {
  std::vector<Row> all(1);
  for (const auto heading : headings) all[0].push_back({std::string(heading), Tone::kHeading});
  all.insert(all.end(), rows.begin(), rows.end());
  std::vector<std::size_t> widths(headings.size());
  for (const Row& row : all) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row[i].text));
  }
  std::string text;
  for (const Row& row : all) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text.append(style.paint(row[i].tone, row[i].text)).append(widths[i] + kGap - width_of(row[i].text), ' ');
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string show_finding(const Finding& finding, const Style& style) {
  return fmt::format("{} {} {}\n  {}\n  fix: {}\n",
                     style.paint(tone_of(finding.severity), fmt::format("{}:", severity_name(finding.severity))),
                     printable(finding.path), style.paint(Tone::kFaint, "(" + finding.code + ")"),
                     printable(finding.message), printable(finding.fix));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw InputError("cannot write to standard output");
}

void print_line(std::string_view text) { print(printable(text) + "\n"); }

void complain(std::string_view text) { fmt::print(stderr, "{}\n", printable(text, 4096)); }

}  // namespace gangway::cli
