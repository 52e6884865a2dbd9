// An estimate of what Kueue would admit now. Kueue still decides: a wrong estimate only changes the order for a while.
//
// All amounts in this folder are by flavored(), and those of room can be negative.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/model/kueue/queues.h"
#include "core/model/kueue/usage.h"
#include "core/model/run/run_key.h"

namespace gangway::line {

// What a Workload would hold.
struct Need {
  // One for each pod set and resource group: what it takes from each flavor that it may use, in Kueue's order.
  std::vector<std::vector<Resources>> parts;

  // What it would take of `free`. nullopt if it does not fit.
  [[nodiscard]] std::optional<Resources> fit(const Resources& free) const;
  // All that it could take from any flavor.
  [[nodiscard]] Resources reach() const;
  // The part of reach() of which `free` has too little.
  [[nodiscard]] Resources lacking(const Resources& free) const;
  auto operator<=>(const Need&) const = default;
};

// nullopt if some pod set has no flavor.
std::optional<Need> need_in(const Queues& queues, const ClusterQueue& queue, std::span<const PodSet> sets);
// The same for what Kueue will charge in that namespace. With no flavor it needs no room, and so goes to Kueue for the
// reason. While it asks for a resource that the queue does not cover it never fits, so one ticket finds out what Kueue
// makes of that.
Need need_of(const Queues& queues, std::string_view ns, const ClusterQueue& queue, std::span<const PodSet> sets);

// What the graph of waits has found out about the runs that are at a standstill.
struct Standstill {
  // The Holding::id of what will not end by itself.
  std::set<std::string> lasting;
  // The same for all that will end only once its run has gone on.
  std::set<std::string> stalled;
  // For each run, the quota that cannot come free until that run goes on.
  std::map<RunKey, Resources> awaited;
  // A circle has been broken for these runs, so what it frees is theirs.
  std::set<RunKey> rescued;
  bool operator==(const Standstill&) const = default;
};

struct Room {
  // With what it may borrow, or take back from those that have borrowed.
  Resources free;
  // What the whole cohort has free, of each resource that the queue borrows.
  Resources left_for_lenders;
  // All that the queue's Workloads hold, and by priority what a higher one may preempt of that.
  Resources used;
  std::map<int, Resources> preemptible;
  // The part of `used` that is not Gangway's, and how many such Workloads wait.
  Resources foreign;
  int foreign_pending = 0;
  // Other queues would take whatever comes free before a pod can be enqueued for it.
  bool contested = false;
  // Kueue may preempt in ways that are not estimated here.
  bool may_get_more = false;
  // The flavors that a pod's node affinity can rule out.
  std::set<std::string> avoidable;
  Standstill standstill;
  // As rivals_of(). It is filled in only while a seat is vacant.
  std::vector<Rival> rivals;
};

Room room_in(const Queues& queues, const Usage& usage, const std::string& cluster_queue);
// The Workloads that wait in the queue or its cohort, but for its own seats, between which its line decides.
std::vector<Rival> rivals_of(const Queues& queues, const Usage& usage, const std::string& cluster_queue);

void take(Resources& free, const Resources& amounts);
bool overlap(const Resources& one, const Resources& other);
// The largest part that `amounts` are of any resource in `whole`. Both are without flavors.
double dominant_share(const Resources& amounts, const Resources& whole);

}  // namespace gangway::line
