#include "model/queues.h"

#include <fmt/core.h>

namespace gangway {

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

std::string Queues::fault(std::string_view ns, std::string_view name) const {
  const LocalQueue* queue = find_local(ns, name);
  if (queue == nullptr) return fmt::format("queue {} does not exist in namespace {}", name, ns);
  const ClusterQueue* quota = behind(ns, name);
  if (quota == nullptr)
    return fmt::format("queue {} points to ClusterQueue {}, which does not exist", name, queue->cluster_queue);
  if (queue->stopped || quota->stopped) return fmt::format("queue {} is stopped", name);
  return quota->inactive.empty() ? "" : fmt::format("queue {} is not active: {}", name, quota->inactive);
}

std::string Queues::never_admits(std::string_view ns, std::string_view name, const Resources& need) const {
  const ClusterQueue* quota = behind(ns, name);
  if (quota == nullptr) return "";
  for (const auto& [resource, amount] : need) {
    const auto most = quota->most.find(resource);
    const auto needs = fmt::format("needs {} {}", format_quantity(amount), resource);
    if (most == quota->most.end()) return fmt::format("{}; queue {} has no quota for it", needs, name);
    if (amount > most->second)
      return fmt::format("{}; queue {} has {} at most", needs, name, format_quantity(most->second));
  }
  return "";
}

}  // namespace gangway
