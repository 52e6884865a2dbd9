#include "planner/funding/room.h"

#include <algorithm>

namespace gangway::planner {

Room::Room(const Workload& workload, const Queues& queues) : workload_(&workload), queues_(&queues) {
  for (const AdmittedSet& set : workload.sets) {
    Resources all;
    add(all, set.set.shape.requests, set.set.count);
    for (const auto& [resource, amount] : all) free_[pool(set, resource)] += amount;
  }
}

bool Room::knows_flavors() const {
  return std::ranges::all_of(workload_->sets, [&](const AdmittedSet& set) {
    return std::ranges::all_of(set.flavors, [&](const auto& entry) { return queues_->flavors.contains(entry.second); });
  });
}

PodAdditions Room::additions(const Pod& pod, const AdmittedSet& set) const {
  PodAdditions all = set.additions;
  for (const auto& [resource, name] : set.flavors) {
    const auto flavor = queues_->flavors.find(name);
    if (flavor == queues_->flavors.end() || !pod.shape.requests.contains(resource)) continue;
    all.node_selector.insert(flavor->second.node_selector.begin(), flavor->second.node_selector.end());
    all.tolerations.insert(all.tolerations.end(), flavor->second.tolerations.begin(), flavor->second.tolerations.end());
  }
  return all;
}

void Room::charge(const Pod& pod, const AdmittedSet& set) {
  for (const auto& [resource, amount] : pod.shape.requests) free_[pool(set, resource)] -= amount;
}

std::vector<const AdmittedSet*> Room::take(const Pods& pods) {
  Room trial = *this;
  std::vector<const AdmittedSet*> sets;
  for (const Pod* pod : pods) {
    sets.push_back(trial.choose(*pod));
    if (sets.back() == nullptr) return {};
    trial.charge(*pod, *sets.back());
  }
  *this = std::move(trial);
  return sets;
}

Room::Pool Room::pool(const AdmittedSet& set, const std::string& resource) {
  const auto flavor = set.flavors.find(resource);
  return {flavor == set.flavors.end() ? "" : flavor->second, resource};
}

bool Room::suits(const Pod& pod, const AdmittedSet& set) const {
  const bool has_room = std::ranges::all_of(pod.shape.requests, [&](const auto& request) {
    const auto free = free_.find(pool(set, request.first));
    return free != free_.end() && free->second >= request.second;
  });
  if (!has_room || pod.shape.node_constraints.empty()) return has_room;
  // A selector can be added to a gated pod, but not changed.
  JsonParser parser;
  const JsonView selector = parser.try_parse(pod.shape.node_constraints)["nodeSelector"];
  return std::ranges::all_of(additions(pod, set).node_selector, [&](const auto& label) {
    return !selector[label.first] || selector[label.first].str() == label.second;
  });
}

// The pod set that was made for the pod's shape, or else for its nodes, or else any that suits it.
const AdmittedSet* Room::choose(const Pod& pod) const {
  const auto likeness = [&](const AdmittedSet& set) {
    return std::pair(set.set.shape == pod.shape, set.set.shape.node_constraints == pod.shape.node_constraints);
  };
  const AdmittedSet* best = nullptr;
  for (const AdmittedSet& set : workload_->sets) {
    if (suits(pod, set) && (best == nullptr || likeness(set) > likeness(*best))) best = &set;
  }
  return best;
}

}  // namespace gangway::planner
