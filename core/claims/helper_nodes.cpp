#include "core/claims/helper_nodes.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/claims/expected.h"

namespace gangway {
namespace {

PodAdditions additions_of(const std::string& flavor, const Queues& queues) {
  const auto found = queues.flavors.find(flavor);
  return found == queues.flavors.end() ? PodAdditions() : found->second.additions;
}

// False if no node can have the labels of both.
bool combine(PodAdditions& all, const PodAdditions& more) {
  std::ranges::copy(more.tolerations, std::back_inserter(all.tolerations));
  return std::ranges::all_of(more.node_selector, [&](const auto& label) {
    return all.node_selector.insert(label).first->second == label.second;
  });
}

// Leaves the first that the reservation has.
void keep_reserved(std::vector<std::string>& flavors, const Workload& reservation) {
  std::set<std::string> reserved;
  for (const AdmittedSet& set : reservation.sets) {
    for (const auto& entry : set.flavors) reserved.insert(entry.second);
  }
  std::erase_if(flavors, [&](const std::string& name) { return reservation.reserved && !reserved.contains(name); });
  if (!flavors.empty()) flavors.resize(1);
}

}  // namespace

std::optional<PodAdditions> nodes_for_helper(const Run& run, const Site& site, const Workload* reservation) {
  std::vector<NodeId> steps;
  std::ranges::copy_if(run.distinct_steps(), std::back_inserter(steps),
                       [&](NodeId id) { return run[id].spec->follows_helper; });
  // Tekton can also be configured to tie every task to the assistant.
  if (steps.empty()) steps = run.distinct_steps();
  PodAdditions all;
  for (const NodeId id : steps) {
    const Policy policy = step_policy(run, id, nullptr, site);
    const ClusterQueue* queue = site.queues.behind(run.ref.ns, policy.queue);
    if (queue == nullptr || policy.skip) continue;
    Shape shape = with_device_tolerations(expected_shape(*run[id].spec, site));
    // A task that has yet to be fetched is taken to ask for some CPU.
    if (shape.requests.empty()) shape.requests["cpu"] = 1;
    for (const auto& request : shape.requests) {
      auto flavors = site.queues.flavors_for(*queue, shape, request.first);
      if (reservation != nullptr) keep_reserved(flavors, *reservation);
      if (flavors.empty()) continue;
      const PodAdditions first = additions_of(flavors.front(), site.queues);
      const auto is_alike = [&](const std::string& other) { return additions_of(other, site.queues) == first; };
      if (!std::ranges::all_of(flavors, is_alike) || !combine(all, first)) return std::nullopt;
    }
  }
  return all;
}

}  // namespace gangway
