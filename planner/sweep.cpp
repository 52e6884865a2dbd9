#include "planner/sweep.h"

#include <algorithm>

#include "model/engine.h"
#include "model/names.h"

namespace gangway::planner {
namespace {

// A Workload can reach the cache before its pods do. One that still has none after this long has lost them.
constexpr Duration kPodsOverdue = std::chrono::seconds(30);

// A deleted pod still counts until its engine has read how it ended, since Kueue's finalizer is what keeps it.
bool is_over(const View& view, const Pods& group) {
  return std::ranges::none_of(group, [&](const Pod* pod) {
    return pod->live() || pod->occupying() || (pod->terminating && pod->on_node && !is_read(view.run, *pod));
  });
}

Decision finish_groups(const View& view, const Ledger& ledger) {
  std::set<std::string_view> retired;
  for (const auto& [gang, record] : ledger.gangs) retired.insert(record.stopping);
  Decision decision;
  for (const Workload* workload : view.snapshot.workloads) {
    const Pods& group = view.group(workload->name);
    if (workload->role != Workload::Role::kPods || !workload->open() || !is_over(view, group)) continue;
    const int size = group.empty() ? 0 : group.front()->group_size;
    const bool kueue_finishes_it = size > 0 && std::ranges::count(group, Pod::Phase::kSucceeded, &Pod::phase) == size;
    // A group that its author named may have members in other runs.
    const bool is_all_ours = tag_in(workload->name) || (view.run.ended && !group.empty() && std::ssize(group) >= size);
    if (kueue_finishes_it || !is_all_ours) continue;
    const Time overdue = workload->created + kPodsOverdue;
    if (group.empty() && !view.run.ended && !retired.contains(workload->name) && view.now < overdue) {
      decision.wake_at(overdue);
    } else {
      decision += action::ChangeStatus{target(*workload), StatusChange::kFinish};
    }
  }
  return decision;
}

// Kueue removes its finalizer from a group's pods when their Workload finishes. These groups have none that could.
std::set<std::string_view> groups_without_workload(const View& view) {
  std::set<std::string_view> seen;
  std::set<std::string_view> found;
  for (const Pod* pod : view.snapshot.pods) {
    const bool may_have_others = pod->own_group && !view.run.ended;
    if (!pod->queue_finalizer || pod->group.empty() || may_have_others || !seen.insert(pod->group).second) continue;
    const Workload* workload = view.workload(pod->group);
    const bool has_one = workload != nullptr && workload->role != Workload::Role::kPlaceholder;
    if (!has_one && is_over(view, view.group(pod->group))) found.insert(pod->group);
  }
  return found;
}

std::optional<Action> sweep_pod(const View& view, const Pod& pod, bool kueue_has_forgotten_it) {
  // Stopping takes two writes, and the second may have been lost.
  if (pod.live()) return pod.stopped.empty() ? std::nullopt : std::optional(stop(pod, pod.stopped));
  if (pod.end_hidden) return recreate(pod);
  const bool is_read_by_engine = is_read(view.run, pod);
  const bool out_of_time = pod.eviction && pod.eviction->cause == Cause::kTimeLimit && !is_read_by_engine;
  // If it simply vanished, its engine would make it again, with a new time limit.
  if (out_of_time && !pod.ended() && !pod.on_node) return action::Fail{target(pod), stop_message(*pod.eviction, {})};

  // If a deleted pod with no node lingers, Kubernetes marks it Failed, and its engine fails the step.
  const bool never_ran = pod.terminating && !pod.on_node && !out_of_time;
  const action::RemoveFinalizers removal{
      .pod = target(pod),
      .gates = pod.ended() && !pod.terminating && (pod.gated || pod.queue_gated),
      .our_finalizer = pod.finalizer && (never_ran || (pod.ended() && is_read_by_engine)),
      .queue_finalizer = pod.queue_finalizer && (never_ran || kueue_has_forgotten_it)};
  if (!removal.gates && !removal.our_finalizer && !removal.queue_finalizer) return std::nullopt;
  return removal;
}

}  // namespace

Decision remove_abandoned_pods(const View& view) {
  Decision decision;
  for (const Pod* pod : view.abandoned) {
    // An engine that still works on the step would make a deleted pod again and again.
    const bool step_goes_on = view.run.deleting || (view.run.ended && pod->origin.engine->steps_outlive_run());
    decision += step_goes_on ? action::Fail{target(*pod), refusal_message("its run has ended")} : recreate(*pod);
  }
  return decision;
}

Decision remove_unused_pod_groups(const View& view) {
  if (view.run.ledger.pod_groups.empty()) return {};
  std::set<std::string_view> in_use;
  for (const Pod* pod : view.snapshot.pods) {
    if (pod->live()) in_use.insert(pod->scheduler_group);
  }
  Decision decision;
  for (const auto& [name, scheduler] : view.run.ledger.pod_groups) {
    if (in_use.contains(name)) continue;
    // The ledger is written first. If Gangway stops in between, the object goes when its run is deleted.
    decision.ledger.pod_groups.emplace(name, std::nullopt);
    for (const auto& [placement, version] : view.snapshot.queues.schedulers) {
      if (placement_name(placement) == scheduler) decision += action::DeletePodGroup{placement, name};
    }
  }
  return decision;
}

Decision sweep(const View& view, const Ledger& ledger) {
  Decision decision = finish_groups(view, ledger);
  const auto forgotten = groups_without_workload(view);
  for (const Pod* pod : view.snapshot.pods) {
    if (!pod->managed) continue;
    if (auto action = sweep_pod(view, *pod, forgotten.contains(pod->group))) decision += std::move(*action);
  }
  return decision;
}

}  // namespace gangway::planner
