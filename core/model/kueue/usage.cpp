#include "core/model/kueue/usage.h"

namespace gangway {

std::vector<std::string> Usage::put(const std::string& workload, std::optional<Admission> admission) {
  std::vector<std::string> changed;
  if (const auto old = by_workload_.find(workload); old != by_workload_.end()) {
    if (old->second->first == admission) return changed;
    changed.push_back(old->second->first.cluster_queue);
    count(old->second, -1);
    by_workload_.erase(old);
  }
  if (!admission) return changed;
  changed.push_back(admission->cluster_queue);
  count(by_workload_[workload] = counts_.try_emplace(std::move(*admission)).first, 1);
  return changed;
}

void Usage::put_rival(const std::string& workload, std::optional<Rival> rival) {
  if (const auto old = rival_by_workload_.extract(workload); old && --old.mapped()->second == 0)
    rivals_.erase(old.mapped());
  if (rival) ++(rival_by_workload_[workload] = rivals_.try_emplace(std::move(*rival)).first)->second;
}

void Usage::count(Counts::iterator admission, int change) {
  const Admission& each = admission->first;
  const std::string& queue = each.cluster_queue;
  const auto count_in = [&](auto& sums, const auto& key) {
    Resources& sum = sums[key];
    if (change > 0) {
      add(sum, each.amounts);
    } else {
      sum = excess(sum, each.amounts);
    }
    if (sum.empty()) sums.erase(key);
  };
  if (each.foreign) count_in(foreign_, queue);
  auto& priorities = sums_[queue];
  count_in(priorities, each.priority);
  if (priorities.empty()) sums_.erase(queue);
  admission->second += change;
  if (admission->second == 0) counts_.erase(admission);
}

const std::map<int, Resources>& Usage::by_priority(std::string_view cluster_queue) const {
  static const std::map<int, Resources> none;
  const auto found = sums_.find(cluster_queue);
  return found == sums_.end() ? none : found->second;
}

Resources Usage::total(std::string_view cluster_queue) const {
  Resources sum;
  for (const auto& [priority, amounts] : by_priority(cluster_queue)) add(sum, amounts);
  return sum;
}

Resources Usage::foreign(std::string_view cluster_queue) const {
  const auto found = foreign_.find(cluster_queue);
  return found == foreign_.end() ? Resources() : found->second;
}

const Admission* Usage::of(const std::string& workload) const {
  const auto found = by_workload_.find(workload);
  return found == by_workload_.end() ? nullptr : &found->second->first;
}

std::vector<std::string> Usage::workloads() const {
  std::vector<std::string> all;
  all.reserve(by_workload_.size() + rival_by_workload_.size());
  for (const auto& entry : by_workload_) all.push_back(entry.first);
  for (const auto& entry : rival_by_workload_) all.push_back(entry.first);
  return all;
}

}  // namespace gangway
