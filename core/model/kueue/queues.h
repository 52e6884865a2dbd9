// The cluster's queues, flavors, priority classes and gang schedulers.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/kubernetes/resources.h"
#include "core/model/kueue/flavor.h"
#include "core/model/kueue/line_terms.h"
#include "core/model/kueue/workload.h"
#include "core/model/settings/settings.h"

namespace gangway {

struct LocalQueue {
  std::string cluster_queue;
  bool stopped = false;
  bool operator==(const LocalQueue&) const = default;
};

// A ClusterQueue counts pods too, if it has quota for this.
inline constexpr std::string_view kPods = "pods";

// From Kueue 0.20, whatever names no WorkloadPriorityClass gets the one of this name, if that exists.
inline constexpr std::string_view kDefaultPriorityClass = "default";

// Who decides an admission check.
enum class CheckController : std::uint8_t { kOther, kProvisioning, kMultiKueue };

// Resources that a pod set gets from one and the same flavor.
struct ResourceGroup {
  struct Quota {
    std::string flavor;
    // As ClusterQueue::most.
    std::map<std::string, Amount, std::less<>> most;
    bool operator==(const Quota&) const = default;
  };
  // In the order in which Kueue tries them.
  std::vector<Quota> flavors;

  [[nodiscard]] bool covers(std::string_view resource) const {
    return !flavors.empty() && flavors.front().most.contains(resource);
  }
  bool operator==(const ResourceGroup&) const = default;
};

// "<flavor>/<resource>", for amounts that are of one flavor each.
std::string flavored(std::string_view flavor, std::string_view resource);
std::pair<std::string_view, std::string_view> split_flavored(std::string_view name);
Resources without_flavors(const Resources& amounts);

// What a ClusterQueue preempts to get back quota that others have borrowed.
enum class Reclaims : std::uint8_t { kNever, kLowerPriority, kAny };

struct ClusterQueue {
  // Summed over flavors. Every resource that it covers is in `most`, even with a quota of zero.
  Resources nominal;
  Resources used;
  // With all that it may borrow, if its cohort has that much.
  std::map<std::string, Amount, std::less<>> most;
  std::vector<ResourceGroup> groups;
  std::string cohort;
  bool deleting = false;
  bool stopped = false;
  bool strict_fifo = false;
  // Why it admits nothing, in Kueue's words. Empty while it is active.
  std::string inactive;
  std::vector<std::string> admission_checks;
  // The flavors to which some of those apply.
  std::set<std::string> checked_flavors;

  std::string uid;
  LineTerms line;
  // The queue's nominal quota and its use, by flavored().
  Resources by_flavor;
  Resources used_by_flavor;
  // The part of that quota which is beyond its lendingLimit.
  Resources never_lent;
  // Workloads that wait in it.
  int pending = 0;
  // Which of its own Workloads a newcomer may preempt, by priority.
  bool preempts_lower = false;
  bool preempts_equal = false;
  Reclaims reclaims = Reclaims::kNever;
  // Kueue's admission fair sharing chooses between its LocalQueues.
  bool shares_by_local_queue = false;

  [[nodiscard]] bool counts_pods() const { return most.contains(kPods); }
  bool operator==(const ClusterQueue&) const = default;
};

struct Cohort {
  std::string parent;
  Resources nominal;
  Resources by_flavor;
  bool operator==(const Cohort&) const = default;
};

// Why a LocalQueue cannot admit something, however long that waits.
struct QueueFault {
  enum class Kind : std::uint8_t {
    kMissing,               // `detail` is the namespace
    kClusterQueueMissing,   // `detail` is its name
    kClusterQueueDeleting,  // the same
    kStopped,
    kMultiKueue,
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
  // The cohorts that have an object. A name is enough to make one.
  ByName<Cohort> cohorts;
  ByName<Flavor> flavors;
  ByName<CheckController> admission_checks;
  ByName<int> workload_priorities;
  ByName<int> pod_priorities;
  // The PriorityClasses that are a globalDefault.
  ByName<int> default_priorities;
  // The overhead of each RuntimeClass.
  ByName<Resources> runtime_classes;
  // The API version of each gang scheduler that the cluster serves.
  std::map<Placement, std::string> schedulers;
  // How many pod sets this cluster's Kueue takes in one Workload. nullopt if that is not known.
  std::optional<std::size_t> most_pod_sets;
  // By namespace: what Kueue has charged for some requests, where that differs from them. Its configuration can rename
  // or leave out resources, and a namespace's LimitRange can add some.
  std::map<std::string, std::map<Resources, Resources>, std::less<>> charges;

  [[nodiscard]] const LocalQueue* find_local(std::string_view ns, std::string_view name) const;
  // The names of a namespace's LocalQueues, in order.
  [[nodiscard]] std::vector<std::string> local_names(std::string_view ns) const;
  // The ClusterQueue behind a LocalQueue.
  [[nodiscard]] const ClusterQueue* behind(std::string_view ns, std::string_view name) const;
  // Null unless Kueue is known to charge something else for these requests.
  [[nodiscard]] const Resources* find_charge(std::string_view ns, const Resources& requests) const;
  // What Kueue will charge for these requests, as far as that is known.
  [[nodiscard]] const Resources& charge_for(std::string_view ns, const Resources& requests) const;
  // The Cohort at the top of its tree.
  [[nodiscard]] std::string_view root_of(std::string_view cohort) const;

  // Why that LocalQueue admits nothing at all. nullopt if it works.
  [[nodiscard]] std::optional<QueueFault> fault(std::string_view ns, std::string_view name) const;
  [[nodiscard]] bool is_decided_by(CheckController controller, const std::string& check) const;
  // The ClusterQueue sends Workloads to other clusters, where no step, slot or reservation can ever start.
  [[nodiscard]] bool sends_elsewhere(const ClusterQueue& queue) const;
  // Why it can never admit `need`. nullopt if it can, or if there is no such queue.
  // Unless these are `all` the queues, a cohort may have more than they show.
  [[nodiscard]] std::optional<QueueFault> never_admits(std::string_view ns, std::string_view name,
                                                       const Resources& need, bool all = true) const;

  // The flavors that the queue could give a pod of this shape for `resource`, in Kueue's order.
  [[nodiscard]] std::vector<std::string> flavors_for(const ClusterQueue& queue, const Shape& shape,
                                                     std::string_view resource) const;
  // A node label that no other flavor of the queue has, by which a pod can rule the flavor out.
  [[nodiscard]] std::optional<NodeLabel> own_node_label(const ClusterQueue& queue, std::string_view flavor) const;
  // Kueue then chooses the nodes of every pod, whether or not the pod asks for that.
  [[nodiscard]] bool is_topology_aware(const ClusterQueue& queue) const;

  // Kueue deactivates a Workload both for a person and for nodes that were not provisioned or were taken back. This
  // gives the second its own cause.
  void tell_lost_capacity(std::optional<Eviction>& eviction) const;

  // What Kueue would give a pod with these classes, either of which may be empty. nullopt if the WorkloadPriorityClass
  // does not exist.
  [[nodiscard]] std::optional<Priority> priority_of(const std::string& workload_class,
                                                    const std::string& pod_class) const;
};

// `need` without the resources whose names start with one of `uncounted`.
Resources counted(Resources need, std::span<const std::string> uncounted);

}  // namespace gangway
