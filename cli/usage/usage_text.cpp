// Usage as a table, as JSON or as CSV.
#include "cli/usage/usage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <cmath>

#include "cli/json.h"
#include "core/base/text.h"

namespace gangway::cli {
namespace {

std::string_view usage_word(UsageBy by) { return kUsageBys.at(static_cast<std::size_t>(by)); }

std::set<std::string> resources_in(std::span<const UsageRow> rows) {
  std::set<std::string> all;
  for (const UsageRow& row : rows) {
    for (const auto& entry : row.totals.cost.held) all.insert(entry.first);
  }
  return all;
}

// In hours, and for bytes in GiB-hours.
std::string hour_words(const ResourceSeconds& amounts) {
  std::vector<std::string> words;
  for (const auto& [resource, amount] : amounts) {
    const bool is_bytes = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
    const double hours = amount / 3600 / (is_bytes ? 1 << 30 : 1);
    words.push_back(fmt::format("{:.{}f}{} {}", hours,
                                hours < 1     ? 3
                                : hours < 100 ? 1
                                              : 0,
                                is_bytes ? "Gi" : "", resource));
  }
  return words.empty() ? "-" : fmt::to_string(fmt::join(words, ", "));
}

// A spreadsheet takes a cell for a formula, a number, a date or a truth value by how it begins. An apostrophe prevents
// that.
std::string text_cell(std::string_view text) {
  constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
  const std::string shown = printable(text);
  const std::string lower = boost::to_lower_copy(shown);
  const auto is_date = [&](const char* month) {
    return lower.starts_with(month) && std::isdigit(static_cast<unsigned char>(lower.back())) != 0;
  };
  const bool is_plain = lower.empty() || (lower[0] >= 'a' && lower[0] <= 'z' && lower != "true" && lower != "false" &&
                                          std::ranges::none_of(kMonths, is_date));
  return fmt::format(R"("{}{}")", is_plain ? "" : "'", boost::replace_all_copy(shown, "\"", "\"\""));
}

}  // namespace

std::string usage_as_text(std::span<const UsageRow> rows, UsageBy by, const Style& style) {
  const std::string named = boost::to_upper_copy(std::string(usage_word(by)));
  std::vector<std::string_view> headings{"NAMESPACE", "RUNS", "WAITED", "REQUEUES", "HOURS HELD", "HOURS LOST"};
  if (by != UsageBy::kNamespace) headings.insert(headings.begin() + 1, named);
  std::vector<Row> lines;
  for (const UsageRow& row : rows) {
    const auto runs = row.totals.partial > 0 ? fmt::format("{} ({} partial)", row.totals.runs, row.totals.partial)
                                             : std::to_string(row.totals.runs);
    Row& line = lines.emplace_back(Row{{row.ns},
                                       {runs},
                                       {format_duration(row.totals.waited)},
                                       {std::to_string(row.totals.requeues)},
                                       {hour_words(row.totals.cost.held)},
                                       {hour_words(row.totals.cost.lost)}});
    if (by != UsageBy::kNamespace) line.insert(line.begin() + 1, {row.name.empty() ? "-" : row.name});
  }
  return table(headings, lines, style);
}

nlohmann::json usage_as_data(const UsageReport& report) {
  const UsageBy by = report.by;
  nlohmann::json list = nlohmann::json::array();
  for (const UsageRow& row : report.rows) {
    list.push_back({{"namespace", row.ns},
                    {"runs", row.totals.runs},
                    {"partial", row.totals.partial},
                    {"waited", std::chrono::floor<std::chrono::seconds>(row.totals.waited).count()},
                    {"requeues", row.totals.requeues},
                    {"held", gangway::as_json(row.totals.cost.held)},
                    {"lost", gangway::as_json(row.totals.cost.lost)}});
    if (by != UsageBy::kNamespace) list.back()[usage_word(by)] = row.name;
  }
  nlohmann::json days = nlohmann::json::array();
  for (const auto& [day, held] : report.held_by_day)
    days.push_back({{"day", format_day(day)}, {"held", gangway::as_json(held)}});
  return {{"by", usage_word(by)},
          {"since", format_time(report.since)},
          {"usage", std::move(list)},
          {"days", std::move(days)},
          {"caveats", report.caveats}};
}

std::string usage_as_csv(std::span<const UsageRow> rows, UsageBy by) {
  const auto resources = resources_in(rows);
  std::string text = by == UsageBy::kNamespace ? "namespace" : fmt::format("namespace,{}", usage_word(by));
  text += ",runs,partial,waited,requeues";
  for (const std::string& resource : resources)
    text += "," + text_cell("held " + resource) + "," + text_cell("lost " + resource);
  for (const UsageRow& row : rows) {
    text += "\r\n" + text_cell(row.ns) + (by == UsageBy::kNamespace ? "" : "," + text_cell(row.name));
    text += fmt::format(",{},{},{},{}", row.totals.runs, row.totals.partial,
                        std::chrono::floor<std::chrono::seconds>(row.totals.waited).count(), row.totals.requeues);
    const auto held = gangway::as_json(row.totals.cost.held);
    const auto lost = gangway::as_json(row.totals.cost.lost);
    for (const std::string& resource : resources)
      text += fmt::format(",{},{}", held.value(resource, nlohmann::json(0)).dump(),
                          lost.value(resource, nlohmann::json(0)).dump());
  }
  return text + "\r\n";
}

}  // namespace gangway::cli
