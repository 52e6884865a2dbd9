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

std::string origin_name(const Run& run) {
  if (!run.origins.empty()) return run.origins.front();
  return run.generate_name.empty() ? run.ref.name : run.generate_name;
}

std::set<std::string> resources_in(std::span<const UsageRow> rows) {
  std::set<std::string> all;
  for (const UsageRow& row : rows) {
    for (const auto& entry : row.cost.held) all.insert(entry.first);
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

std::vector<UsageRow> usage_of(const Cache& cache, UsageBy by, Time since) {
  std::map<std::pair<std::string, std::string>, UsageRow> sums;
  for (const RunKey& key : cache.run_keys()) {
    const Run* run = cache.find_run(key);
    const auto receipt =
        run != nullptr && run->ended && run->ended_at >= since ? read_receipt(run->receipt) : std::nullopt;
    if (!receipt) continue;
    const auto count = [&](const std::string& name, const Cost& cost) {
      UsageRow& row = sums.try_emplace({run->ref.ns, name}, UsageRow{run->ref.ns, name}).first->second;
      ++row.runs;
      row.partial += receipt->partial ? 1 : 0;
      row.waited += receipt->waited;
      row.requeues += receipt->requeues;
      row.cost += cost;
    };
    if (by == UsageBy::kQueue) {
      for (const auto& [queue, cost] : receipt->costs) count(queue, cost);
    } else {
      count(by == UsageBy::kNamespace ? "" : by == UsageBy::kRun ? run->ref.name : origin_name(*run), receipt->total());
    }
  }
  std::vector<UsageRow> rows;
  rows.reserve(sums.size());
  for (auto& entry : sums) rows.push_back(std::move(entry.second));
  return rows;
}

std::string usage_as_text(std::span<const UsageRow> rows, UsageBy by, const Style& style) {
  const std::string named = boost::to_upper_copy(std::string(usage_word(by)));
  std::vector<std::string_view> headings{"NAMESPACE", "RUNS", "WAITED", "REQUEUES", "HOURS HELD", "HOURS LOST"};
  if (by != UsageBy::kNamespace) headings.insert(headings.begin() + 1, named);
  std::vector<Row> lines;
  for (const UsageRow& row : rows) {
    const auto runs =
        row.partial > 0 ? fmt::format("{} ({} partial)", row.runs, row.partial) : std::to_string(row.runs);
    Row& line = lines.emplace_back(Row{{row.ns},
                                       {runs},
                                       {format_duration(row.waited)},
                                       {std::to_string(row.requeues)},
                                       {hour_words(row.cost.held)},
                                       {hour_words(row.cost.lost)}});
    if (by != UsageBy::kNamespace) line.insert(line.begin() + 1, {row.name});
  }
  return table(headings, lines, style);
}

nlohmann::json usage_as_data(std::span<const UsageRow> rows, UsageBy by) {
  nlohmann::json list = nlohmann::json::array();
  for (const UsageRow& row : rows) {
    list.push_back({{"namespace", row.ns},
                    {"runs", row.runs},
                    {"partial", row.partial},
                    {"waited", std::chrono::floor<std::chrono::seconds>(row.waited).count()},
                    {"requeues", row.requeues},
                    {"held", gangway::as_json(row.cost.held)},
                    {"lost", gangway::as_json(row.cost.lost)}});
    if (by != UsageBy::kNamespace) list.back()[usage_word(by)] = row.name;
  }
  return {{"by", usage_word(by)}, {"usage", std::move(list)}};
}

std::string usage_as_csv(std::span<const UsageRow> rows, UsageBy by) {
  const auto resources = resources_in(rows);
  std::string text = by == UsageBy::kNamespace ? "namespace" : fmt::format("namespace,{}", usage_word(by));
  text += ",runs,partial,waited,requeues";
  for (const std::string& resource : resources)
    text += "," + text_cell("held " + resource) + "," + text_cell("lost " + resource);
  for (const UsageRow& row : rows) {
    text += "\r\n" + text_cell(row.ns) + (by == UsageBy::kNamespace ? "" : "," + text_cell(row.name));
    text += fmt::format(",{},{},{},{}", row.runs, row.partial,
                        std::chrono::floor<std::chrono::seconds>(row.waited).count(), row.requeues);
    const auto held = gangway::as_json(row.cost.held);
    const auto lost = gangway::as_json(row.cost.lost);
    for (const std::string& resource : resources)
      text += fmt::format(",{},{}", held.value(resource, nlohmann::json(0)).dump(),
                          lost.value(resource, nlohmann::json(0)).dump());
  }
  return text + "\r\n";
}

int usage_command(const Flags& flags) {
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  require_readable(cluster, Source::Role::kRun);
  if (const auto why = cluster.unreadable.find(Source::Role::kRun); why != cluster.unreadable.end())
    complain("Could not read some runs: " + why->second);
  const auto rows = usage_of(cluster.cache, flags.by, flags.since ? wall_clock() - *flags.since : Time());
  if (flags.format == Format::kJson) print(indented(usage_as_data(rows, flags.by)));
  if (flags.format == Format::kCsv) print(usage_as_csv(rows, flags.by));
  if (flags.format == Format::kText && !rows.empty()) print(usage_as_text(rows, flags.by, Style::of_stdout()));
  if (flags.format == Format::kText && rows.empty()) complain("No run has a receipt. A run gets one when it ends.");
  return 0;
}

}  // namespace gangway::cli
