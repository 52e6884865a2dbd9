#include "core/planner/plan.h"

#include <algorithm>

#include "core/planner/demand/demand.h"
#include "core/planner/demand/limits.h"
#include "core/planner/explanations.h"
#include "core/planner/funding/budgets.h"
#include "core/planner/funding/queue.h"
#include "core/planner/hindrances.h"
#include "core/planner/jobs.h"
#include "core/planner/keys.h"
#include "core/planner/lost_attempts.h"
#include "core/planner/moves.h"
#include "core/planner/next_ledger.h"
#include "core/planner/pause.h"
#include "core/planner/readiness.h"
#include "core/planner/rendezvous.h"
#include "core/planner/report.h"
#include "core/planner/requeue.h"
#include "core/planner/rounds.h"
#include "core/planner/run_stop.h"
#include "core/planner/stalls/stalls.h"
#include "core/planner/standings.h"
#include "core/planner/sweep.h"
#include "core/planner/timeouts.h"
#include "core/planner/ungate.h"
#include "core/waits/annotation.h"
#include "core/waits/wording.h"

namespace gangway {
namespace planner {
namespace {

bool needs_somebody(const Run& run, std::span<const Wait> waits) {
  return run.hold == Hold::kAuthors || std::ranges::any_of(waits, [](const Wait& wait) {
           return !std::holds_alternative<wait::ForQuota>(wait.why) &&
                  (reason_of(wait) == Reason::kPaused || needs_help(reason_of(wait)));
         });
}

// The stages, in order. Where two decide on the same pod, the earlier one wins.
Plan plan_run(const Snapshot& snapshot, const Run& run, Time now) {
  const View view(snapshot, run, now);
  Decision all = remove_abandoned_pods(view);
  all += mark_steps_of_stopped_run(view);

  Pausing pausing = decide_pause(view);
  const Obstacles obstacles(view, pausing.in_force);
  all += std::move(pausing.decision);

  Contention contention = contend_for_keys(view, obstacles);
  all += std::move(contention.decision);

  Demand demand = find_demand(view, obstacles);
  all += std::move(demand.decision);
  all += check_limits(view, demand.half_made);
  all += move_waiting_pods(view);
  all += plan_jobs(view, obstacles);

  Funded from_queues = fund_from_queues(view, demand.asks);
  Funded from_budgets = fund_from_budgets(view, obstacles, demand);
  all += std::move(from_queues.decision);
  all += std::move(from_budgets.decision);
  all += ungate(view, from_queues.grants);
  all += ungate(view, from_budgets.grants);

  all += keep_started_work_alive(view);
  all += enforce_default_timeouts(view);
  all += end_failed_trials(view);
  all += requeue_disrupted_steps(view);
  all += count_lost_attempts(view);
  all += remove_unused_scheduler_groups(view);
  all += remove_unused_services(view);
  all += watch_deadlines(view, !all.waits.empty());
  all += explain_hindrances(view);
  all += explain_refused_writes(view);
  Stalled stalled = find_stall({view, obstacles, demand.half_made, all.in_line, needs_somebody(run, all.waits)});
  all += std::move(stalled.decision);
  NextLedger next = next_ledger(view, all.ledger);
  all += std::move(next.decision);
  all += stop_retired_groups(view, next.ledger);
  all += sweep(view, next.ledger);

  all += explain_on_pods(view, all.waits);
  all.waits = merge_waits(std::move(all.waits));
  line::LineReport to_lines = report_to_lines(view, all);
  all += report(view, all, next.ledger);
  return {in_order(view, std::move(all.actions)),
          std::move(all.waits),
          std::move(demand.gangs),
          all.wake,
          {std::move(stalled.stall), std::move(to_lines), std::move(contention.report), !run.ended}};
}

// All that can be told of a run that is gone.
Run remains_of(const Snapshot& snapshot) {
  Run run;
  run.ended = true;
  if (!snapshot.pods.empty()) run.ref = *snapshot.pods.front()->origin.run;
  return run;
}

bool concerns_gangway(const Snapshot& snapshot, const Run& run) {
  if (has_our_marks(snapshot) || run.hold == Hold::kOurs || run.hold == Hold::kBypassed || !run.waiting.empty() ||
      !run.notices.empty() || run.newcomer || snapshot.receipt || run.message > "")
    return true;
  const Ledger& ledger = run.ledger;
  const bool is_on = snapshot.site.is_on_for(&run);
  // `gangway release` takes the stamp off, and the run must not then be held for its key again.
  if (!snapshot.shared.keys.empty() && (is_on || run.stamped)) return true;
  if (is_on && (run.can_be_retried || std::ranges::any_of(snapshot.family.children, &Child::is_under_way))) return true;
  const bool has_more_to_clear = ledger.pause || ledger.right_of_way || !ledger.clocks.empty() ||
                                 !ledger.requeues.empty() || !ledger.scheduler_groups.empty() ||
                                 !ledger.services.empty() || !ledger.flavors.empty();
  return run.ended || run.managed_elsewhere ? has_more_to_clear : is_on;
}

Plan plan_or_leave(const Snapshot& snapshot, Time now) {
  if (snapshot.run == nullptr) return snapshot.gone ? plan_run(snapshot, remains_of(snapshot), now) : Plan();
  return concerns_gangway(snapshot, *snapshot.run) ? plan_run(snapshot, *snapshot.run, now) : Plan();
}

// A plan that may have taken a key's holder for a waiter does nothing but tell people why Gangway cannot decide.
std::vector<Action> withhold(const std::vector<Action>& actions, const keys::KeyStatuses& statuses) {
  const auto* write = actions.empty() ? nullptr : std::get_if<action::WriteRun>(&actions.front());
  const auto has_trouble = [](const auto& entry) { return !entry.second.trouble.empty(); };
  if (write == nullptr || !write->waiting || std::ranges::none_of(statuses, has_trouble)) return {};
  return {action::WriteRun{.waiting = write->waiting, .waits = write->waits}};
}

}  // namespace
}  // namespace planner

bool has_our_marks(const Snapshot& snapshot) {
  return !snapshot.workloads.empty() || std::ranges::any_of(snapshot.pods, &Pod::managed) ||
         std::ranges::any_of(snapshot.family.children, &Child::is_at_work) ||
         std::ranges::any_of(snapshot.jobs, [](const Workload* workload) { return workload->job->paused; });
}

Plan plan(const Snapshot& snapshot, Time now) {
  Plan made = planner::plan_or_leave(snapshot, now);
  made.report.epoch = snapshot.shared.epoch;
  if (!snapshot.shared.knows_holders && !made.report.keys.contenders.empty())
    made.actions = planner::withhold(made.actions, snapshot.shared.keys);
  return made;
}

}  // namespace gangway
