// What `gangway queue` and the page show of each queue: its quota, who holds it, and who waits.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/cluster_view.h"
#include "cli/terminal.h"

namespace gangway::cli {

struct QuotaUse {
  std::string flavor;
  std::string resource;
  Amount nominal = 0;
  Amount used = 0;

  [[nodiscard]] Amount borrowed() const { return std::max<Amount>(0, used - nominal); }
  [[nodiscard]] Amount free() const { return std::max<Amount>(0, nominal - used); }
};

// A run, or else a Workload that is not Gangway's.
struct Occupant {
  std::string ns;
  std::string kind;
  std::string name;
  bool is_run = false;
};

struct QueueHolder {
  Occupant who;
  Resources held;
};

struct QueueWaiter {
  Occupant who;
  std::optional<int> priority;
  Time since;
  int pods = 0;
  std::string reason;
  // nullopt where the caller cannot see all that is ahead, and the leader has published none.
  std::optional<int> position;
  std::optional<Notice> notice;
};

struct QueueStatus {
  // As ClusterView::queue_name.
  std::string name;
  std::string cohort;
  LineTerms terms;
  // Why it admits nothing. Empty if it does.
  std::string fault;
  // Each as "<namespace>/<name>".
  std::vector<std::string> local_queues;
  // Empty if the ClusterQueue cannot be read.
  std::vector<QuotaUse> quota;
  std::vector<QueueHolder> holders;
  // By Workloads that the caller does not see.
  Resources held_elsewhere;
  // The first in line first.
  std::vector<QueueWaiter> waiters;
};

// `runs` are all that status_of gives. `ns` is empty for all namespaces.
std::vector<QueueStatus> queues_of(const ClusterView& cluster, std::span<const RunStatus> runs, const std::string& ns);

// What is missing from that because it could not be read.
std::vector<std::string> gaps_in_queues(const ClusterView& cluster);

std::string queues_as_text(std::span<const QueueStatus> queues, Time now, const Style& style);
nlohmann::json queues_as_data(std::span<const QueueStatus> queues, std::span<const std::string> gaps);

}  // namespace gangway::cli
