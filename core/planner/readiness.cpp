#include "core/planner/readiness.h"

#include <algorithm>

namespace gangway::planner {
namespace {

// Work that is not Ready for less than this costs no write. With a change of leader it still fits a timeout of a
// minute.
constexpr Duration kBrieflyNotReady = std::chrono::seconds(10);
// Kueue's own time can be a little ahead of ours.
constexpr Duration kFarAhead = std::chrono::days(1);

Decision set_clock(const View& view, const Workload& workload, Time not_ready_since, const Pods& pods) {
  Decision decision;
  const bool all_started = std::ranges::all_of(pods, [](const Pod* pod) { return pod->started || !pod->live(); });
  if (not_ready_since > view.now + kFarAhead) {
    if (!all_started) decision += action::ChangeStatus{target(workload), StatusChange::kStartReadyClock};
  } else if (all_started && view.now < not_ready_since + kBrieflyNotReady) {
    decision.wake_at(not_ready_since + kBrieflyNotReady);
  } else if (all_started) {
    decision += action::ChangeStatus{target(workload), StatusChange::kStopReadyClock};
  }
  return decision;
}

}  // namespace

Decision keep_started_work_alive(const View& view) {
  Decision decision;
  std::set<const Workload*> seen;
  for (const Pod* pod : view.snapshot.pods) {
    const Workload* workload = pod->managed && pod->enqueued && pod->running() ? view.workload_of(*pod) : nullptr;
    if (workload == nullptr || !workload->admitted() || !workload->not_ready_since || !seen.insert(workload).second)
      continue;
    const Pods alone{pod};
    const Pods& pods = pod->group.empty() ? alone : view.group(pod->group);
    // A group that its author named may have members in other runs, of which this plan knows nothing.
    if (pod->in_authors_group && std::ssize(pods) < pod->group_size) continue;
    decision += set_clock(view, *workload, *workload->not_ready_since, pods);
  }
  return decision;
}

Decision follow_start_of_step(const View& view, const Workload& seat, const Pod& pod) {
  Decision decision;
  if (pod.started == seat.pods_ready) return decision;
  if (pod.started) return decision += action::ChangeStatus{target(seat), StatusChange::kPodsReady};
  const Time overdue = view.ungated_at(pod) + kBrieflyNotReady;
  if (view.now >= overdue) return decision += action::ChangeStatus{target(seat), StatusChange::kStartReadyClock};
  decision.wake_at(overdue);
  return decision;
}

}  // namespace gangway::planner
