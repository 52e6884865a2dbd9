#include "core/planner/jobs.h"

#include <algorithm>

#include "core/planner/funding/queue_waits.h"

namespace gangway::planner {

Decision plan_jobs(const View& view, const Obstacles& obstacles) {
  Decision decision;
  if (view.snapshot.jobs.empty()) return decision;
  // A paused run has given its slots back, and its jobs go on only once it has them again.
  const bool lacks_slot = std::ranges::any_of(view.claims, [&](const Claim& claim) {
    return steps_of(claim).front().pod->live() && (view.lacks_budget(claim) || view.missing_key(claim));
  });
  // The engine may not have made the pod again whose job this is.
  const auto is_lacking = [&](const Claim* budget) {
    return !std::get<Budget>(budget->demand).is_reservation() && !view.is_admitted(budget->id);
  };
  const bool may_go_on = !obstacles.paused() && !lacks_slot && !view.lacks_run_key() && !view.lacks_makers_key() &&
                         std::ranges::none_of(budgets_around(view.budgets, kRoot), is_lacking);
  for (const Workload* workload : view.snapshot.jobs) {
    const StepsJob& job = *workload->job;
    const auto change = [&](JobChange how) { decision += action::ChangeJob{target(*workload), how}; };
    if (!workload->open()) continue;
    // A job that is younger than the cancellation is an exit handler's.
    const auto& cancelled = view.run.ledger.keys.cancelled;
    if (cancelled && job.active && workload->created <= cancelled->since) {
      change(JobChange::kPause);
    } else if (obstacles.stops_steps()) {
      if (job.active) change(JobChange::kPause);
    } else if (job.paused && view.winding_down) {
      change(JobChange::kLeave);
    } else if (job.paused) {
      if (may_go_on) change(JobChange::kResume);
    } else if (!workload->admitted() && !view.run.ended) {
      Wait wait{wait::JobDeactivated(), job.title, workload->queue, workload->created};
      decision += job.active ? wait_for_kueue(view, wait, {workload->total(), workload}) : wait;
    }
  }
  return decision;
}

}  // namespace gangway::planner
