// The part of Cache that tells the webhook whether anything waits in a queue. Only the leader has the lines, so this
// goes by pods and Workloads alone. It errs towards "something does", which costs a step one more write.
#include <algorithm>

#include "core/cache/cache.h"

namespace gangway {
namespace {

// Beyond this many, all are forgotten and learnt again.
constexpr std::size_t kMostCharges = 1000;

}  // namespace

void Cache::count_backlog(const Pod* pod, int change) {
  if (pod == nullptr || !pod->managed || !pod->waiting()) return;
  Resources& sum = gated_[pod->origin.run->ns];
  Resources requests = pod->traits->shape.requests;
  requests.emplace(kPods, kOne);
  if (change > 0) add(sum, requests);
  if (change < 0) sum = excess(sum, requests);
  if (sum.empty()) gated_.erase(pod->origin.run->ns);
}

void Cache::count_backlog(const Workload* workload, int change) {
  if (workload == nullptr || workload->reserved || !workload->open() || workload->pending.empty() || workload->unfit)
    return;
  const std::pair queue(workload->ns, workload->queue);
  refused_[queue] += change;
  if (refused_[queue] == 0) refused_.erase(queue);
}

void Cache::learn_charge(const Workload& workload) {
  // Pods that ask alike may claim other devices, or none.
  const auto is_typical = [](const AdmittedSet& each) { return each.reclaimed == 0 && !each.set.shape.claims_devices; };
  if (workload.job || (!workload.charged && workload.held.empty()) || !std::ranges::all_of(workload.sets, is_typical))
    return;
  const Resources asked = workload.total();
  Resources charged = workload.charged.value_or(without_flavors(workload.held));
  charged.erase(std::string(kPods));
  if (queues_.charge_for(workload.ns, asked) == charged) return;
  std::size_t known = 0;
  for (const auto& [ns, charges] : queues_.charges) known += charges.size();
  {
    const Lock lock(mutex_);
    if (known >= kMostCharges) queues_.charges.clear();
    queues_.charges[workload.ns].insert_or_assign(asked, std::move(charged));
    cluster_wide_.reset();
  }
  touch_all(workload.ns + "/");
}

bool Cache::has_room_for_all(std::string_view ns, std::string_view local_queue, const PodSet& pods) const {
  const ClusterQueue* queue = queues_.behind(ns, local_queue);
  if (queue == nullptr) return true;
  const std::string& name = queues_.find_local(ns, local_queue)->cluster_queue;
  const auto is_refused_here = [&](const auto& each) {
    return queues_.behind(each.first.first, each.first.second) == queue;
  };
  if (queues_.fault(ns, local_queue) || pods.shape.claims_devices || pods.shape.wants_topology ||
      std::ranges::any_of(refused_, is_refused_here))
    return false;

  Resources wanted = total({&pods, 1});
  // The sums of the gated pods are of what they ask, and not of what Kueue will charge.
  if (counted(queues_.charge_for(ns, wanted), config_.uncounted_resources) != wanted) return false;
  if (queue->counts_pods()) wanted.emplace(kPods, pods.count * kOne);
  const auto is_covered = [&](const auto& request) { return queue->most.contains(request.first); };
  if (!std::ranges::all_of(wanted, is_covered)) return false;
  for (const auto& [other, requests] : gated_) {
    const auto leads_here = [&](const auto& local) { return local.second.cluster_queue == name; };
    if (std::ranges::none_of(in_namespace(queues_.local, other), leads_here)) continue;
    for (auto& [resource, amount] : wanted) amount += amount_of(requests, resource);
  }
  // Nothing here says which flavors the gated pods may use, so each must have room for them all.
  const Resources used = usage_.total(name);
  return std::ranges::all_of(queue->groups, [&](const ResourceGroup& group) {
    return std::ranges::all_of(group.flavors, [&](const ResourceGroup::Quota& quota) {
      return std::ranges::all_of(wanted, [&](const auto& request) {
        const std::string resource = flavored(quota.flavor, request.first);
        return !group.covers(request.first) ||
               amount_of(used, resource) + request.second <= amount_of(queue->by_flavor, resource);
      });
    });
  });
}

}  // namespace gangway
