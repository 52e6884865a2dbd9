// Kueue frees a group's quota and finalizers by itself only when every member succeeds. Every other ending is ours.
#include <algorithm>

#include "model/names.h"
#include "planner/passes.h"

namespace gangway::planner {
namespace {

using namespace std::chrono_literals;

// A Workload can reach our cache before its pods do. One that still has none after this long has lost them.
constexpr Duration kPodsOverdue = 30s;

void stop_retired(Draft& draft) {
  for (const auto& [gang, record] : draft.ledger.gangs) {
    for (const Pod* pod : draft.group(record.stopping)) draft.stop(*pod, record.why);
  }
}

// Kueue's finalizer also keeps a deleted pod until its engine has seen how it ended.
bool is_over(const Draft& draft, const Pods& group) {
  return std::ranges::none_of(group, [&](const Pod* pod) {
    return pod->live() || pod->occupying() || (pod->terminating && pod->on_node && !is_read(draft.run, *pod));
  });
}

void close_groups(Draft& draft) {
  std::set<std::string_view> retired;
  for (const auto& [gang, record] : draft.ledger.gangs) retired.insert(record.stopping);
  for (const Workload* workload : draft.snapshot.workloads) {
    const Pods& group = draft.group(workload->name);
    if (workload->role != Workload::Role::kPods || !workload->open() || !is_over(draft, group)) continue;
    const auto succeeded = std::ranges::count(group, Pod::Phase::kSucceeded, &Pod::phase);
    if (!group.empty() && succeeded == group.front()->group_size) continue;
    if (!tag_in(workload->name)) {
      // A group that its author named may have members in other runs.
      if (!draft.run.ended || group.empty() || std::ssize(group) < group.front()->group_size) continue;
    } else if (group.empty() && !draft.run.ended && !retired.contains(workload->name) &&
               !draft.reached(workload->created + kPodsOverdue)) {
      continue;
    }
    draft.add(action::ChangeStatus{target(*workload), StatusChange::kFinish});
  }
}

class Tidier {
 public:
  explicit Tidier(Draft& draft) : draft_(draft) {}

  void tidy(const Pod& pod) {
    if (pod.live()) {
      if (!pod.stopped.empty()) draft_.stop(pod, pod.stopped);
      return;
    }
    if (pod.ended_unseen) return draft_.remake(pod);
    const bool out_of_time = pod.eviction && pod.eviction->cause == Cause::kTimeLimit && !is_read(draft_.run, pod);
    // Its engine would take a pod that vanishes for one that was never made.
    if (out_of_time && !pod.ended() && !pod.on_node)
      return draft_.decide(pod, action::Fail{target(pod), stop_message(*pod.eviction, {})});

    // If a deleted pod with no node lingers, Kubernetes marks it Failed, and its engine fails the step.
    const bool never_ran = pod.terminating && !pod.on_node && !out_of_time;
    const action::Tidy tidy{.pod = target(pod),
                            .gates = pod.ended() && !pod.terminating && (pod.gated || pod.queue_gated),
                            .our_finalizer = pod.finalizer && (never_ran || (pod.ended() && is_read(draft_.run, pod))),
                            .queue_finalizer = pod.queue_finalizer && (never_ran || is_forgotten(pod))};
    if (tidy.gates || tidy.our_finalizer || tidy.queue_finalizer) draft_.decide(pod, tidy);
  }

 private:
  // Kueue lets a group's pods go when its Workload finishes. This group has none that could.
  bool is_forgotten(const Pod& pod) {
    if (pod.group.empty() || (pod.own_group && !draft_.run.ended)) return false;
    const Workload* workload = draft_.workload(pod.group);
    if (workload != nullptr && workload->role != Workload::Role::kPlace) return false;
    const auto [entry, fresh] = over_.try_emplace(pod.group);
    if (fresh) entry->second = is_over(draft_, draft_.group(pod.group));
    return entry->second;
  }

  Draft& draft_;
  std::map<std::string_view, bool> over_;
};

// A record is kept in case the gang is retried, but an annotation has only so much room. A gang without its record
// merely takes more rounds to find a name that is free.
void prune_ledger(Draft& draft) {
  constexpr std::size_t kMostRecords = 64;
  if (draft.ledger.gangs.size() <= kMostRecords) return;
  std::set<std::string_view> active;
  for (const Claim& claim : draft.claims) {
    if (std::ranges::any_of(steps_of(claim), [](const Step& step) { return !step.pod->ended(); }))
      active.insert(claim.id);
  }
  std::erase_if(draft.ledger.gangs, [&](const auto& gang) { return !active.contains(gang.first); });
}

void remove_group_objects(Draft& draft) {
  if (draft.ledger.placed.empty()) return;
  std::set<std::string_view> in_use;
  for (const Pod* pod : draft.snapshot.pods) {
    if (pod->live()) in_use.insert(pod->placement_group);
  }
  // The ledger is written first. Should we stop in between, the object goes when its run is deleted.
  std::erase_if(draft.ledger.placed, [&](const auto& entry) {
    if (in_use.contains(entry.first)) return false;
    for (const auto& [placement, version] : draft.snapshot.queues.schedulers) {
      if (placement_name(placement) == entry.second) draft.add(action::Unplace{placement, entry.first});
    }
    return true;
  });
}

}  // namespace

void plan_sweep(Draft& draft) {
  stop_retired(draft);
  close_groups(draft);
  Tidier tidier(draft);
  for (const Pod* pod : draft.snapshot.pods) {
    if (pod->managed) tidier.tidy(*pod);
  }
  remove_group_objects(draft);
  prune_ledger(draft);
}

}  // namespace gangway::planner
