// What `gangway usage` and the page show: the sums of the receipts of the runs that still exist.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "core/model/stored/receipt.h"

namespace gangway::cli {

struct UsageRow {
  std::string ns;
  // Of the queue, origin or run. Empty for a namespace's row.
  std::string name;
  int runs = 0;
  // So many of those receipts say `partial`.
  int partial = 0;
  Duration waited{};
  std::int64_t requeues = 0;
  Cost cost;
};

// Of the runs that have ended at `since` or later. A run in several queues counts, with its waits, in each.
std::vector<UsageRow> usage_of(const Cache& cache, UsageBy by, Time since);

std::string usage_as_text(std::span<const UsageRow> rows, UsageBy by, const Style& style);
nlohmann::json usage_as_data(std::span<const UsageRow> rows, UsageBy by);
std::string usage_as_csv(std::span<const UsageRow> rows, UsageBy by);

}  // namespace gangway::cli
