#include "core/planner/sweep.h"

#include <algorithm>

#include "core/model/run/engine.h"
#include "core/model/stored/names.h"

namespace gangway::planner {
namespace {

// A Workload can reach the cache before its pods do. One that still has none after this long has lost them.
constexpr Duration kPodsOverdue = std::chrono::seconds(30);

// A kubelet that has not ended a pod this long after its grace period is taken to be gone.
constexpr Duration kKubeletOverdue = std::chrono::seconds(30);

// When a deleted pod that has ended counts as read, in a run that cannot show it.
std::optional<Time> taken_as_read_at(const View& view, const Pod& pod) {
  if (!view.run.status_offloaded || !pod.terminating || !pod.ended()) return std::nullopt;
  const bool was_stopped = pod.stop || pod.eviction;
  return (was_stopped ? std::max(pod.ended_at, pod.deleted_at) : pod.ended_at) + kEnginePasses;
}

bool is_done_with(const View& view, const Pod& pod) {
  return is_read(view.run, pod) || taken_as_read_at(view, pod).value_or(Time::max()) <= view.now;
}

// Finishing a Workload removes Kueue's finalizers, which may be all that keeps a deleted pod for its engine to read.
bool is_over(const View& view, const Pods& group) {
  return std::ranges::none_of(group, [&](const Pod* pod) {
    const bool needs_kueues_finalizer = pod->terminating && pod->on_node && !pod->finalizer && !pod->end_hidden;
    return pod->live() || pod->occupying() || (needs_kueues_finalizer && !is_done_with(view, *pod));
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
    const auto succeeded_for_kueue = [](const Pod* pod) {
      return pod->phase == Pod::Phase::kSucceeded && !pod->origin.only_sidecars_failed;
    };
    const bool kueue_finishes_it = size > 0 && std::ranges::count_if(group, succeeded_for_kueue) == size;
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
    const bool may_have_others = pod->in_authors_group && !view.run.ended;
    if (!pod->queue_finalizer || pod->group.empty() || may_have_others || !seen.insert(pod->group).second) continue;
    if (view.workload(pod->group) == nullptr && is_over(view, view.group(pod->group))) found.insert(pod->group);
  }
  return found;
}

// An engine may give a step up and leave its pod, which would hold its quota for ever: one that cannot start, or whose
// sidecars run on after its work has failed.
Decision sweep_live_pod(const View& view, const Pod& pod) {
  Decision decision;
  // Stopping takes two writes, and the second may have been lost.
  if (pod.stop) return decision += stop(pod, *pod.stop);
  // A pod that was orphaned names no run, so after a restart nothing would come back for it.
  if (view.snapshot.gone && pod.finalizer && pod.on_node)
    return decision += action::RemoveFinalizers{.pod = target(pod), .our_finalizer = true};
  if (pod.gated || pod.origin.helper || !is_read(view.run, pod)) return decision;
  if (!pod.on_node) return decision += recreate(pod);
  const bool will_not_end = !pod.started || pod.origin.work.state == Work::State::kFailed;
  if (will_not_end && !pod.expiring) decision += action::Expire{target(pod)};
  return decision;
}

// Kubernetes leaves a deleted pod to its kubelet, even one that has gone with its node. Whoever deleted the pod last
// has named the cause, so only the kubelet's silence tells.
Decision sweep_pod_of_lost_node(const View& view, const Pod& pod) {
  Decision decision;
  if (!pod.terminating || !pod.on_node || !pod.disruption || pod.end_hidden) return decision;
  // Forcing a deletion is how people get rid of such a pod. It then needs only an end, and no further deletion.
  const bool was_forced = pod.kill_at == pod.deleted_at;
  if (was_forced && pod.ended()) return decision;
  if (const Time overdue = pod.kill_at + kKubeletOverdue; view.now < overdue) {
    decision.wake_at(overdue);
  } else if (!pod.ended()) {
    decision += action::Fail{target(pod), describe(*pod.disruption)};
  } else if (is_done_with(view, pod)) {
    decision += action::Remove{target(pod), true, pod.origin.finalizer};
  }
  return decision;
}

// Kueue keeps a member until its whole group has ended, and a drain would wait for that. A member that succeeded still
// counts towards the group, so it is given up only if its node is wanted back.
bool must_leave_group(const Pod& pod) {
  if (!pod.terminating || !pod.disruption) return false;
  return pod.disruption->cause != Cause::kDeleted || (pod.phase == Pod::Phase::kFailed && !pod.in_authors_group);
}

// A requeue opens a step's report again for its next pod, and the engine may give the step up before that pod runs.
Decision close_reports_that_no_pod_will_finish(const View& view) {
  if (view.run.awaited_reports.empty()) return {};
  std::set<std::string_view> unfinished(view.run.awaited_reports.begin(), view.run.awaited_reports.end());
  for (const Pod* pod : view.snapshot.pods) {
    if (pod->occupying() || pod->phase == Pod::Phase::kSucceeded) unfinished.erase(pod->origin.instance);
  }
  Decision decision;
  for (const std::string_view instance : unfinished) decision += action::CloseReport{std::string(instance)};
  return decision;
}

Decision remove_finalizers(const View& view, const Pod& pod, bool kueue_has_forgotten_it) {
  Decision decision;
  if (pod.end_hidden) return decision;
  if (const auto due = taken_as_read_at(view, pod); due && view.now < *due) decision.wake_at(*due);
  const bool never_ran = pod.terminating && !pod.on_node && !pod.ended();
  const bool is_unneeded = never_ran || (pod.ended() && is_done_with(view, pod));
  const action::RemoveFinalizers removal{
      .pod = target(pod),
      .gates = pod.ended() && !pod.terminating && (pod.gated || pod.queue_gated),
      .our_finalizer = pod.finalizer && is_unneeded,
      .queue_finalizer =
          pod.queue_finalizer && (never_ran || kueue_has_forgotten_it || (is_unneeded && must_leave_group(pod))),
      .engine_finalizer = never_ran ? pod.origin.finalizer : ""};
  if (removal.gates || removal.our_finalizer || removal.queue_finalizer || !removal.engine_finalizer.empty())
    decision += removal;
  return decision;
}

}  // namespace

Decision remove_abandoned_pods(const View& view) {
  Decision decision;
  for (const Pod* pod : view.abandoned) {
    // An engine that still works on the step would make a deleted pod again and again.
    const bool step_goes_on =
        view.run.deleting || (view.run.ended && !pod->origin.stray && pod->origin.engine->steps_outlive_run());
    decision +=
        step_goes_on ? Action(action::Fail{target(*pod), refusal_message("its run has ended")}) : recreate(*pod);
  }
  return decision;
}

Decision remove_unused_scheduler_groups(const View& view) {
  if (view.run.ledger.scheduler_groups.empty()) return {};
  std::set<std::string_view> in_use;
  for (const Pod* pod : view.snapshot.pods) {
    if (pod->live()) in_use.insert(pod->traits->scheduler_group);
  }
  Decision decision;
  for (const auto& [name, scheduler] : view.run.ledger.scheduler_groups) {
    if (in_use.contains(name)) continue;
    // The ledger is written first. If Gangway stops in between, the object goes when its run is deleted.
    decision.ledger.scheduler_groups.emplace(name, std::nullopt);
    for (const auto& [placement, version] : view.snapshot.queues.schedulers) {
      if (placement_name(placement) == scheduler) decision += action::DeletePodGroup{placement, name};
    }
  }
  return decision;
}

Decision sweep(const View& view, const Ledger& ledger) {
  Decision decision = finish_groups(view, ledger);
  decision += close_reports_that_no_pod_will_finish(view);
  for (const Workload* each : view.snapshot.workloads) {
    if (each->role == Workload::Role::kPlaceholder && !each->deleting)
      decision += action::DeleteWorkload{target(*each)};
  }
  const auto forgotten = groups_without_workload(view);
  for (const Pod* pod : view.snapshot.pods) {
    if (!pod->managed) continue;
    if (pod->live()) {
      decision += sweep_live_pod(view, *pod);
    } else {
      const bool was_failed_by_us = pod->ended() && !pod->end_hidden && pod->stop;
      const bool may_be_open = pod->origin.report_cut_short && (pod->terminating || !pod->origin.read);
      if (was_failed_by_us && may_be_open && !view.run.ended) decision += action::CloseReport{pod->origin.instance};
      decision += sweep_pod_of_lost_node(view, *pod);
      decision += remove_finalizers(view, *pod, forgotten.contains(pod->group));
    }
  }
  return decision;
}

}  // namespace gangway::planner
