// Text for people. Whatever passes through here is made printable, so a name cannot drive the terminal.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/run/finding.h"

namespace gangway::cli {

enum class Tone : std::uint8_t { kPlain, kHeading, kFaint, kGood, kWarning, kBad };

Tone tone_of(Severity severity);

struct Style {
  bool colour = false;

  // Colour only on a terminal, and not with NO_COLOR.
  static Style of_stdout();
  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;
};

struct Cell {
  std::string text;
  Tone tone = Tone::kPlain;
};
using Row = std::vector<Cell>;

// Columns as kubectl lays them out.
std::string table(std::span<const std::string_view> headings, std::span<const Row> rows, const Style& style);

// The finding's severity, place and code; then its message; then its fix.
std::string show_finding(const Finding& finding, const Style& style);

// "1 pod", "2 pods"
std::string counted(std::int64_t count, std::string_view noun);

// `text` is printable already.
void print(std::string_view text);
void print_line(std::string_view text);
// One line on standard error.
void complain(std::string_view text);

}  // namespace gangway::cli
