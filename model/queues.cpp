#include "model/queues.h"

#include <fmt/core.h>

namespace gangway {
namespace {

std::string_view root_of(const Queues& queues, std::string_view cohort) {
  // Parents can form a cycle.
  for (std::size_t steps = 0; steps < queues.cohorts.size(); ++steps) {
    const auto found = queues.cohorts.find(cohort);
    if (found == queues.cohorts.end() || found->second.parent.empty()) break;
    cohort = found->second.parent;
  }
  return cohort;
}

Amount quota_in_tree(const Queues& queues, std::string_view cohort, const std::string& resource) {
  const auto root = root_of(queues, cohort);
  Amount sum = 0;
  const auto count = [&](std::string_view member_of, const Resources& nominal) {
    if (root_of(queues, member_of) == root) sum = std::min(kMostAmount, sum + amount_of(nominal, resource));
  };
  for (const auto& entry : queues.cluster) count(entry.second.cohort, entry.second.nominal);
  for (const auto& entry : queues.cohorts) count(entry.first, entry.second.nominal);
  return sum;
}

}  // namespace

const LocalQueue* Queues::find_local(std::string_view ns, std::string_view name) const {
  const auto found = local.find(fmt::format("{}/{}", ns, name));
  return found == local.end() ? nullptr : &found->second;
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
  if (queue->stopped || quota->stopped) return QueueFault{Kind::kStopped, std::string(name)};
  if (!quota->inactive.empty()) return QueueFault{Kind::kInactive, std::string(name), quota->inactive};
  return std::nullopt;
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

}  // namespace gangway
