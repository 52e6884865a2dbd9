#include "core/model/kueue/queues.h"

#include <fmt/format.h>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include <algorithm>

namespace gangway {
namespace {

Amount quota_in_tree(const Queues& queues, std::string_view cohort, const std::string& resource) {
  const auto root = queues.root_of(cohort);
  Amount sum = 0;
  const auto count = [&](std::string_view member_of, const Resources& nominal) {
    if (queues.root_of(member_of) == root) sum = std::min(kMostAmount, sum + amount_of(nominal, resource));
  };
  for (const auto& entry : queues.cluster) count(entry.second.cohort, entry.second.nominal);
  for (const auto& entry : queues.cohorts) count(entry.first, entry.second.nominal);
  return sum;
}

}  // namespace

std::string flavored(std::string_view flavor, std::string_view resource) {
  return fmt::format("{}/{}", flavor, resource);
}

std::pair<std::string_view, std::string_view> split_flavored(std::string_view name) {
  const auto slash = name.find('/');
  return {name.substr(0, slash), name.substr(slash + 1)};
}

Resources without_flavors(const Resources& amounts) {
  Resources sum;
  for (const auto& [name, amount] : amounts) add(sum, {{std::string(split_flavored(name).second), amount}});
  return sum;
}

std::string_view Queues::root_of(std::string_view cohort) const {
  // Parents can form a cycle.
  for (std::size_t steps = 0; steps < cohorts.size(); ++steps) {
    const auto found = cohorts.find(cohort);
    if (found == cohorts.end() || found->second.parent.empty()) break;
    cohort = found->second.parent;
  }
  return cohort;
}

const Resources* Queues::find_charge(std::string_view ns, const Resources& requests) const {
  const auto known = charges.find(ns);
  if (known == charges.end()) return nullptr;
  const auto charge = known->second.find(requests);
  return charge != known->second.end() ? &charge->second : nullptr;
}

const Resources& Queues::charge_for(std::string_view ns, const Resources& requests) const {
  const Resources* charge = find_charge(ns, requests);
  return charge != nullptr ? *charge : requests;
}

const LocalQueue* Queues::find_local(std::string_view ns, std::string_view name) const {
  const auto found = local.find(fmt::format("{}/{}", ns, name));
  return found == local.end() ? nullptr : &found->second;
}

std::vector<std::string> Queues::local_names(std::string_view ns) const {
  const std::string prefix = fmt::format("{}/", ns);
  std::vector<std::string> names;
  for (auto queue = local.lower_bound(prefix); queue != local.end() && queue->first.starts_with(prefix); ++queue)
    names.push_back(queue->first.substr(prefix.size()));
  return names;
}

const ClusterQueue* Queues::behind(std::string_view ns, std::string_view name) const {
  const LocalQueue* queue = find_local(ns, name);
  if (queue == nullptr) return nullptr;
  const auto found = cluster.find(queue->cluster_queue);
  return found == cluster.end() ? nullptr : &found->second;
}

std::optional<QueueFault> Queues::fault(std::string_view ns, std::string_view name) const {
  using Kind = QueueFault::Kind;
  const LocalQueue* queue = find_local(ns, name);
  if (queue == nullptr) return QueueFault{Kind::kMissing, std::string(name), std::string(ns)};
  const ClusterQueue* quota = behind(ns, name);
  if (quota == nullptr) return QueueFault{Kind::kClusterQueueMissing, std::string(name), queue->cluster_queue};
  if (quota->deleting) return QueueFault{Kind::kClusterQueueDeleting, std::string(name), queue->cluster_queue};
  if (queue->stopped || quota->stopped) return QueueFault{Kind::kStopped, std::string(name)};
  if (!quota->inactive.empty()) return QueueFault{Kind::kInactive, std::string(name), quota->inactive};
  return std::nullopt;
}

bool Queues::is_decided_by(CheckController controller, const std::string& check) const {
  const auto known = admission_checks.find(check);
  return known != admission_checks.end() && known->second == controller;
}

bool Queues::sends_elsewhere(const ClusterQueue& queue) const {
  return std::ranges::any_of(queue.admission_checks, [&](const std::string& name) {
    return is_decided_by(CheckController::kMultiKueue, name);
  });
}

// Only Kueue's message says which checks were rejected.
void Queues::tell_lost_capacity(std::optional<Eviction>& eviction) const {
  if (!eviction || eviction->cause != Cause::kDeactivated) return;
  const auto list = eviction->detail.find(": ");
  std::vector<std::string> words;
  if (list != std::string::npos) boost::split(words, eviction->detail.substr(list), boost::is_any_of(" \",;"));
  for (const auto& [name, controller] : admission_checks) {
    if (controller == CheckController::kProvisioning && std::ranges::count(words, name) > 0)
      eviction->cause = Cause::kCapacityLost;
  }
}

std::optional<QueueFault> Queues::never_admits(std::string_view ns, std::string_view name, const Resources& need,
                                               bool all) const {
  using Kind = QueueFault::Kind;
  const ClusterQueue* quota = behind(ns, name);
  if (quota == nullptr) return std::nullopt;
  for (const auto& [resource, amount] : need) {
    const auto most = quota->most.find(resource);
    if (most == quota->most.end()) return QueueFault{Kind::kNoQuota, std::string(name), resource, amount};
    if (amount > most->second) return QueueFault{Kind::kTooSmall, std::string(name), resource, amount, most->second};
    if (!all || amount <= amount_of(quota->nominal, resource)) continue;
    if (const Amount shared = quota_in_tree(*this, quota->cohort, resource); amount > shared)
      return QueueFault{Kind::kCohortTooSmall, std::string(name), resource, amount, shared};
  }
  return std::nullopt;
}

std::vector<std::string> Queues::flavors_for(const ClusterQueue& queue, const Shape& shape,
                                             std::string_view resource) const {
  std::vector<std::string> names;
  for (const ResourceGroup& group : queue.groups) {
    if (!group.covers(resource)) continue;
    for (const auto& quota : group.flavors) {
      const auto flavor = flavors.find(quota.flavor);
      const bool has_room = std::ranges::all_of(
          quota.most, [&](const auto& most) { return amount_of(shape.requests, most.first) <= most.second; });
      if (has_room && (flavor == flavors.end() || may_run_on(shape, flavor->second))) names.push_back(quota.flavor);
    }
  }
  return names;
}

std::optional<NodeLabel> Queues::own_node_label(const ClusterQueue& queue, std::string_view flavor) const {
  const auto own = flavors.find(flavor);
  if (own == flavors.end()) return std::nullopt;
  auto labels = own->second.additions.node_selector;
  for (const ResourceGroup& group : queue.groups) {
    for (const auto& quota : group.flavors) {
      const auto other = flavors.find(quota.flavor);
      if (other == own || other == flavors.end()) continue;
      std::erase_if(labels, [&](const auto& label) {
        return std::ranges::count(other->second.additions.node_selector, label) > 0;
      });
    }
  }
  return labels.empty() ? std::nullopt : std::optional<NodeLabel>(*labels.begin());
}

bool Queues::is_topology_aware(const ClusterQueue& queue) const {
  const auto is_aware = [&](const ResourceGroup::Quota& quota) {
    const auto flavor = flavors.find(quota.flavor);
    return flavor != flavors.end() && flavor->second.topology_aware;
  };
  return !queue.groups.empty() && std::ranges::all_of(queue.groups, [&](const ResourceGroup& group) {
    return std::ranges::all_of(group.flavors, is_aware);
  });
}

std::optional<Priority> Queues::priority_of(const std::string& workload_class, const std::string& pod_class) const {
  if (!workload_class.empty()) {
    const auto found = workload_priorities.find(workload_class);
    return found == workload_priorities.end() ? std::nullopt : std::optional(Priority{found->second, workload_class});
  }
  if (const auto found = pod_priorities.find(pod_class); found != pod_priorities.end())
    return Priority{found->second, pod_class, true};
  // Two classes can both become the default in a race. Kubernetes and Kueue then take the lower.
  const auto lowest = std::ranges::min_element(default_priorities, {}, [](const auto& entry) { return entry.second; });
  return lowest == default_priorities.end() ? Priority() : Priority{lowest->second, lowest->first, true};
}

Resources counted(Resources need, std::span<const std::string> uncounted) {
  std::erase_if(need, [&](const auto& entry) {
    return std::ranges::any_of(uncounted, [&](const std::string& prefix) { return entry.first.starts_with(prefix); });
  });
  return need;
}

}  // namespace gangway
