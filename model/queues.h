// The cluster's queues, flavors, priority classes and gang schedulers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/resources.h"
#include "model/settings.h"
#include "model/workload.h"

namespace gangway {

struct LocalQueue {
  std::string cluster_queue;
  bool stopped = false;
  bool operator==(const LocalQueue&) const = default;
};

struct ClusterQueue {
  // Summed over flavors. Every resource that it covers is in `most`, even with a quota of zero.
  Resources nominal;
  Resources used;
  // With all that it may borrow, if its cohort has that much.
  std::map<std::string, Amount, std::less<>> most;
  std::string cohort;
  bool stopped = false;
  bool strict_fifo = false;
  // Why it admits nothing, in Kueue's words. Empty while it is active.
  std::string inactive;
  std::vector<std::string> admission_checks;
  bool operator==(const ClusterQueue&) const = default;
};

struct Cohort {
  std::string parent;
  Resources nominal;
  bool operator==(const Cohort&) const = default;
};

// Why a LocalQueue cannot admit something, however long that waits.
struct QueueFault {
  enum class Kind : std::uint8_t {
    kMissing,              // `detail` is the namespace
    kClusterQueueMissing,  // `detail` is its name
    kStopped,
    kInactive,  // `detail` is what Kueue says
    kNoQuota,   // for these three, `detail` is the resource
    kTooSmall,
    kCohortTooSmall,
  };
  Kind kind = Kind::kMissing;
  std::string queue;
  std::string detail;
  Amount need = 0;
  Amount most = 0;
};

struct Queues {
  template <class Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  // By "<namespace>/<name>".
  ByName<LocalQueue> local;
  ByName<ClusterQueue> cluster;
  // Those that have an object. A name is enough to make one.
  ByName<Cohort> cohorts;
  ByName<PodAdditions> flavors;
  ByName<int> workload_priorities;
  ByName<int> pod_priorities;
  // The API version of each gang scheduler that the cluster serves.
  std::map<Placement, std::string> schedulers;
  // How many pod sets this cluster's Kueue takes in one Workload. nullopt if that is not known.
  std::optional<std::size_t> most_pod_sets;

  [[nodiscard]] const LocalQueue* find_local(std::string_view ns, std::string_view name) const;
  // The ClusterQueue behind a LocalQueue.
  [[nodiscard]] const ClusterQueue* behind(std::string_view ns, std::string_view name) const;
  // Why that LocalQueue admits nothing at all. nullopt if it works.
  [[nodiscard]] std::optional<QueueFault> fault(std::string_view ns, std::string_view name) const;
  // Why it can never admit `need`. nullopt if it can, or if there is no such queue.
  // Unless these are `all` the queues, a cohort may have more than they show.
  [[nodiscard]] std::optional<QueueFault> never_admits(std::string_view ns, std::string_view name,
                                                       const Resources& need, bool all = true) const;
};

}  // namespace gangway
