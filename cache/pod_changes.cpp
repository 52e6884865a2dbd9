// The part of Cache that folds in pods and Workloads. They are most of all changes, and a thread that loses its
// core while it holds the lock keeps every review waiting, so the lock is held for little more than a swap of pointers.
#include "cache/cache.h"
#include "engines/engines.h"
#include "model/names.h"
#include "scheduling/read.h"

namespace gangway {
namespace {

// What a pod adds to the count of its group. The key is empty if it adds nothing.
struct Counted {
  std::string key;
  int present = 0;
  int started = 0;
  bool operator==(const Counted&) const = default;
};

Counted counted_in(const Pod* pod) {
  if (pod == nullptr || pod->group.empty() || (!pod->present() && !pod->started)) return {};
  return {pod->origin.run.ns + "/" + pod->group, pod->present() ? 1 : 0, pod->started ? 1 : 0};
}

// Empty unless it is one of Gangway's groups.
RunKey run_of(const Workload* workload) {
  const auto tag = workload != nullptr ? tag_in(workload->name) : std::nullopt;
  return tag ? workload->ns + "/" + std::string(*tag) : "";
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
  if (const Pod* old = origin ? nullptr : find_pod(uid)) origin = old->origin;
  if (!origin) return "";
  RunKey key = run_key(origin->run);
  set_pod(uid, std::make_unique<const Pod>(read_pod(object, std::move(*origin))));
  return key;
}

void Cache::set_pod(const std::string& uid, std::unique_ptr<const Pod> pod) {
  const auto slot = pods_.find(uid);
  const Pod* old = slot != pods_.end() ? slot->second.get() : nullptr;
  if (old != nullptr) entry_of(run_key(old->origin.run)).pods.erase(old);
  if (pod) entry_of(run_key(pod->origin.run)).pods.insert(pod.get());
  count_victim(pod.get(), 1);
  count_victim(old, -1);
  const Counted left = counted_in(old);
  const Counted joined = counted_in(pod.get());

  // It is freed after the lock.
  decltype(pods_)::node_type replaced;
  const Lock lock(mutex_);
  if (old != nullptr) replaced = pods_.extract(slot);
  if (pod) {
    const std::string_view key = pod->uid;
    pods_.emplace(key, std::move(pod));
  }
  if (left == joined) return;
  const auto count = [&](const Counted& counted, int sign) {
    if (counted.key.empty()) return;
    GroupCount& group = groups_[counted.key];
    group.present += sign * counted.present;
    group.started += sign * counted.started;
    if (group.present == 0 && group.started == 0) groups_.erase(counted.key);
  };
  count(left, -1);
  count(joined, 1);
}

void Cache::count_victim(const Pod* pod, int change) {
  const std::string preemptor = pod != nullptr && pod->on_node && !pod->ended() ? preemptor_of(*pod) : "";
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

RunKey Cache::apply_workload(JsonView object) {
  auto workload = std::make_unique<const Workload>(read_workload(object));
  RunKey run = run_of(workload.get());
  touch_owners(*workload);
  set_workload(object_key(object), std::move(workload));
  return run;
}

void Cache::set_workload(const std::string& key, std::unique_ptr<const Workload> workload) {
  const auto slot = workloads_.find(key);
  const Workload* old = slot != workloads_.end() ? slot->second.get() : nullptr;
  if (const RunKey run = run_of(old); !run.empty()) entry_of(run).workloads.erase(key);
  if (const RunKey run = run_of(workload.get()); !run.empty()) entry_of(run).workloads.insert(key);
  const auto left = workload_by_pod_.find(lone_owner(old));
  const std::string joined = lone_owner(workload.get());

  // It is freed after the lock.
  decltype(workloads_)::node_type replaced;
  const Lock lock(mutex_);
  if (old != nullptr) replaced = workloads_.extract(slot);
  if (workload) workloads_.emplace(key, std::move(workload));
  if (left != workload_by_pod_.end() && left->second == key) workload_by_pod_.erase(left);
  if (!joined.empty()) workload_by_pod_[joined] = key;
}

void Cache::touch_owners(const Workload& workload) {
  if (tag_in(workload.name)) return;
  for (const auto& uid : workload.owner_uids) {
    if (const Pod* pod = find_pod(uid)) touch(run_key(pod->origin.run));
  }
}

}  // namespace gangway
