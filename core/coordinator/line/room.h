// An estimate of what Kueue would admit now. Kueue still decides: a wrong estimate only changes the order for a while.
//
// All amounts in this folder are by flavored(), and those of room can be negative.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/model/kueue/queues.h"
#include "core/model/kueue/usage.h"

namespace gangway::line {

// What a Workload would hold.
struct Need {
  // One for each pod set and resource group: what it takes from each flavor that it may use, in Kueue's order.
  std::vector<std::vector<Resources>> parts;

  // What it would take of `free`. nullopt if it does not fit.
  [[nodiscard]] std::optional<Resources> fit(const Resources& free) const;
  // All that it could take from any flavor.
  [[nodiscard]] Resources reach() const;
  auto operator<=>(const Need&) const = default;
};

// nullopt if some pod set has no flavor.
std::optional<Need> need_in(const Queues& queues, const ClusterQueue& queue, std::span<const PodSet> sets);

struct Room {
  // With what it may borrow, or take back from those that have borrowed.
  Resources free;
  // All that the queue's Workloads hold, and by priority what a higher one may preempt of that.
  Resources used;
  std::map<int, Resources> preemptible;
  // The part of `used` that is not Gangway's, and how many Workloads of anyone's wait.
  Resources foreign;
  int pending = 0;
  // Other queues would take whatever comes free before a pod can be enqueued for it.
  bool contested = false;
  // Kueue may preempt in ways that are not estimated here.
  bool may_get_more = false;
};

Room room_in(const Queues& queues, const Usage& usage, const std::string& cluster_queue);

void take(Resources& free, const Resources& amounts);
bool overlap(const Resources& one, const Resources& other);
// The largest part that `amounts` are of any resource in `whole`. Both are without flavors.
double dominant_share(const Resources& amounts, const Resources& whole);

}  // namespace gangway::line
