// The part of Cache that folds in pods and Workloads. They are most of all changes, and a thread that loses its
// core while it holds the lock keeps every review waiting, so the lock is held for little more than a swap of pointers.
#include <algorithm>

#include "core/cache/cache.h"
#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "core/objects/read.h"

namespace gangway {
namespace {

// The pod of a younger Workload may only have yet to reach the cache.
constexpr Duration kPodOverdue = std::chrono::seconds(5);

// What a pod adds to the count of its group. The key is empty if it adds nothing.
struct Counted {
  std::string key;
  int present = 0;
  int started = 0;
  bool operator==(const Counted&) const = default;
};

Counted counted_in(const Pod* pod) {
  if (pod == nullptr || pod->group.empty() || (!pod->present() && !pod->started)) return {};
  return {pod->origin.run->ns + "/" + pod->group, pod->present() ? 1 : 0, pod->started ? 1 : 0};
}

// Empty unless it is one of Gangway's groups, or is for a step's job.
RunKey run_of(const Workload* workload) {
  if (workload == nullptr) return "";
  if (workload->job) return run_key({.ns = workload->ns, .uid = workload->job->run_uid});
  const auto tag = tag_in(workload->name);
  return tag ? workload->ns + "/" + std::string(*tag) : "";
}

// Swaps `fresh` with the entry at `slot`, so that the caller frees the old object once it has let go of the lock.
template <class Map>
void replace_entry(Map& map, typename Map::iterator slot, typename Map::key_type key,
                   typename Map::mapped_type& fresh) {
  if (slot == map.end()) {
    if (fresh) map.emplace(std::move(key), std::move(fresh));
    return;
  }
  auto node = map.extract(slot);
  node.mapped().swap(fresh);
  if (!node.mapped()) return;
  node.key() = std::move(key);
  map.insert(std::move(node));
}

// One sibling is enough to try, as a fan-out's pods all have the same.
void share_with_siblings(Pod& pod, const std::set<const Pod*>& siblings) {
  if (siblings.empty()) return;
  const Pod& sibling = **siblings.begin();
  if (*sibling.traits == *pod.traits) pod.traits = sibling.traits;
  if (*sibling.origin.run == *pod.origin.run) pod.origin.run = sibling.origin.run;
}

// The UID of the pod whose own Workload this is, if any.
std::string lone_owner(const Workload* workload) {
  return workload != nullptr && !tag_in(workload->name) && workload->owner_uids.size() == 1
             ? workload->owner_uids.front()
             : "";
}

}  // namespace

RunKey Cache::apply_pod(JsonView object) {
  const auto uid = object["metadata"]["uid"].text();
  auto origin = origin_of(object);
  // A pod that has lost its owner, as when its run is deleted with --cascade=orphan, is still ours to clean up.
  if (const Pod* old = origin && !origin->stray ? nullptr : find_pod(uid)) origin = old->origin;
  if (!origin) return "";
  RunKey key = run_key(*origin->run);
  auto pod = std::make_unique<Pod>(read_pod(object, std::move(*origin)));
  queues_.tell_lost_capacity(pod->eviction);
  share_with_siblings(*pod, entry_of(key).pods);
  set_pod(uid, std::move(pod));
  return key;
}

void Cache::set_pod(const std::string& uid, std::unique_ptr<const Pod> pod) {
  const auto slot = pods_.find(uid);
  const Pod* old = slot != pods_.end() ? slot->second.get() : nullptr;
  if (old != nullptr) entry_of(run_key(*old->origin.run)).pods.erase(old);
  if (pod) entry_of(run_key(*pod->origin.run)).pods.insert(pod.get());
  if (old != nullptr && !pod) {
    if (const auto own = workload_by_pod_.find(uid); own != workload_by_pod_.end())
      missing_pods_[own->second] = old->name;
  }
  count_victim(pod.get(), 1);
  count_victim(old, -1);
  const Counted left = counted_in(old);
  const Counted joined = counted_in(pod.get());

  Lock lock(mutex_);
  if (old == nullptr || !pod || old->waiting() != pod->waiting() || old->managed != pod->managed ||
      old->traits->shape.requests != pod->traits->shape.requests) {
    count_backlog(old, -1);
    count_backlog(pod.get(), 1);
  }
  replace_entry(pods_, slot, pod ? std::string_view(pod->uid) : "", pod);
  const auto count = [&](const Counted& counted, int sign) {
    if (counted.key.empty() || left == joined) return;
    GroupCount& group = groups_[counted.key];
    group.present += sign * counted.present;
    group.started += sign * counted.started;
    if (group.present == 0 && group.started == 0) groups_.erase(counted.key);
  };
  count(left, -1);
  count(joined, 1);
  lock.unlock();
  if (pod && !kept_.empty()) keep_for_snapshots(std::move(pod));
}

void Cache::count_victim(const Pod* pod, int change) {
  const std::string preemptor =
      pod != nullptr && pod->on_node && !pod->ended() && pod->eviction ? preemptor_in(pod->eviction->detail) : "";
  if (preemptor.empty()) return;
  {
    const Lock lock(mutex_);
    victims_[preemptor] += change;
    if (victims_[preemptor] > 0) return;
    victims_.erase(preemptor);
  }
  // This happens once for each preemption, which is too seldom for an index by UID.
  for (const auto& [key, workload] : workloads_) {
    if (workload->uid != preemptor) continue;
    touch(run_of(workload.get()));
    touch_owners(*workload);
  }
}

void Cache::count_usage(const std::string& key, JsonView workload) {
  auto admission = read_admission(workload);
  auto rival = read_rival(workload);
  const auto waits_in = rival ? queues_.local.find(rival->local_queue) : queues_.local.end();
  Lock lock(mutex_);
  usage_.put_rival(key, std::move(rival));
  auto changed = usage_.put(key, std::move(admission));
  lock.unlock();
  // A vacant seat may have to make way for it.
  if (waits_in != queues_.local.end()) changed.push_back(waits_in->second.cluster_queue);
  for (const std::string& queue : changed) {
    if (queue_listener_) queue_listener_(queue);
  }
}

RunKey Cache::apply_workload(JsonView object) {
  const std::string key = object_key(object);
  count_usage(key, object);
  auto workload = std::make_unique<Workload>(read_workload(object));
  queues_.tell_lost_capacity(workload->eviction);
  RunKey run = run_of(workload.get());
  touch_owners(*workload);
  const bool ours = is_ours(object);
  if (ours) learn_charge(*workload);
  const std::string owner = lone_owner(workload.get());
  const bool is_for_single_step = ours && !owner.empty();
  // A restore brings a Workload back without its owners.
  const bool is_leaving =
      workload->owner_uids.empty() ? tag_in(workload->name) || ours : workload->awaited_finalizer && is_for_single_step;
  set_workload(key, std::move(workload));
  if (is_leaving) leaving_.insert(key);
  if (is_for_single_step && find_pod(owner) == nullptr)
    missing_pods_[key] = object.at_pointer("/metadata/ownerReferences/0/name").text();
  return run;
}

std::vector<const Workload*> Cache::orphaned_workloads() const {
  std::vector<const Workload*> orphans;
  for (const std::string& key : leaving_) {
    const Workload* workload = workloads_.at(key).get();
    // The steps of a run that is deleted with --cascade=orphan go on, and keep their quota.
    const auto is_paid = [&](const Pod* pod) {
      return pod->payment && pod->payment->workload_uid == workload->uid && pod->occupying();
    };
    const auto run = runs_.find(run_of(workload));
    if (run != runs_.end() && std::ranges::any_of(run->second.pods, is_paid)) continue;
    if (find_pod(lone_owner(workload)) == nullptr) orphans.push_back(workload);
  }
  return orphans;
}

std::vector<const Workload*> Cache::outdated_workloads(Time now) const {
  // By the name and the namespace of their pods.
  std::multimap<std::pair<std::string_view, std::string_view>, const Workload*> suspects;
  for (const auto& [key, pod_name] : missing_pods_) {
    const Workload* workload = workloads_.at(key).get();
    if (!workload->deleting && workload->created + kPodOverdue <= now && find_pod(lone_owner(workload)) == nullptr)
      suspects.insert({{pod_name, workload->ns}, workload});
  }
  std::vector<const Workload*> outdated;
  // The garbage collector leaves suspects too seldom for an index of pods by name.
  if (suspects.empty()) return outdated;
  for (const auto& [uid, pod] : pods_) {
    for (auto [each, end] = suspects.equal_range({pod->name, pod->origin.run->ns}); each != end; ++each) {
      if (each->second->created <= pod->created) outdated.push_back(each->second);
    }
  }
  return outdated;
}

void Cache::set_workload(const std::string& key, std::unique_ptr<const Workload> workload) {
  const auto slot = workloads_.find(key);
  const Workload* old = slot != workloads_.end() ? slot->second.get() : nullptr;
  if (const RunKey run = run_of(old); !run.empty()) entry_of(run).workloads.erase(key);
  if (const RunKey run = run_of(workload.get()); !run.empty()) entry_of(run).workloads.insert(key);
  leaving_.erase(key);
  missing_pods_.erase(key);
  const auto left = workload_by_pod_.find(lone_owner(old));
  const std::string joined = lone_owner(workload.get());

  const auto slots_around = [&](const Workload* each) {
    const RunKey run = each != nullptr && each->role == Workload::Role::kSlots ? run_of(each) : "";
    return run.empty() ? nullptr : &runs_.at(run).slots;
  };
  auto* const old_slots = slots_around(old);
  auto* const new_slots = slots_around(workload.get());

  Lock lock(mutex_);
  if (old_slots != nullptr) old_slots->erase(old);
  if (new_slots != nullptr) new_slots->insert(workload.get());
  count_backlog(old, -1);
  count_backlog(workload.get(), 1);
  replace_entry(workloads_, slot, key, workload);
  if (left != workload_by_pod_.end() && left->second == key) workload_by_pod_.erase(left);
  if (!joined.empty()) workload_by_pod_[joined] = key;
  lock.unlock();
  if (workload && !kept_.empty()) keep_for_snapshots(std::move(workload));
}

void Cache::touch_owners(const Workload& workload) {
  if (tag_in(workload.name)) return;
  for (const auto& uid : workload.owner_uids) {
    if (const Pod* pod = find_pod(uid)) touch(run_key(*pod->origin.run));
  }
}

}  // namespace gangway
