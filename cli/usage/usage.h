// What `gangway usage` and the page show: the LocalQueues' daily totals, and what the runs show of the time since.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "core/model/stored/daily_usage.h"

namespace gangway::cli {

struct UsageRow {
  std::string ns;
  // Of the queue, origin, user or run. Empty for a namespace's row.
  std::string name;
  UsageTotals totals;
};

struct UsageReport {
  UsageBy by = UsageBy::kNamespace;
  Time since;
  std::vector<UsageRow> rows;
  std::map<Day, ResourceSeconds> held_by_day;
  // What the figures leave out, each as a sentence.
  std::vector<std::string> caveats;
};

// Without `age` it covers all days that are kept. A run in several queues counts, with its waits, in each.
UsageReport usage_of(const Cache& cache, UsageBy by, std::optional<Duration> age, Time now);

std::string usage_as_text(std::span<const UsageRow> rows, UsageBy by, const Style& style);
nlohmann::json usage_as_data(const UsageReport& report);
std::string usage_as_csv(std::span<const UsageRow> rows, UsageBy by);

}  // namespace gangway::cli
