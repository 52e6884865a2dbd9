#include "planner/plan.h"

#include <algorithm>

#include "planner/passes.h"

namespace gangway {
namespace {

using planner::Draft;

// All that can be told of a run that is gone.
Run remains_of(const Snapshot& snapshot) {
  Run run;
  run.ended = true;
  if (!snapshot.pods.empty()) run.ref = snapshot.pods.front()->origin.run;
  return run;
}

// A slot's name can come from a step's output, and settings can be edited.
void find_outgrown(Draft& draft) {
  for (const Claim& claim : draft.budgets.claims) {
    const Workload* workload = draft.workload(claim.id);
    if (workload != nullptr && !fits(std::get<Budget>(claim.demand).slots, workload->total()))
      draft.outgrown.insert(claim.id);
  }
}

Plan plan_run(const Snapshot& snapshot, const Run& run, Time now) {
  Draft draft(snapshot, run, now);
  planner::Pods pods;
  for (const Pod* pod : snapshot.pods) {
    if (!pod->managed || !is_abandoned(run, *pod)) {
      pods.push_back(pod);
      draft.by_path.emplace(pod->origin.path, pod);
    } else if (run.deleting || (run.ended && pod->origin.remade_if_lost)) {
      // Its step can outlive the run, and would make it again and again.
      draft.decide(*pod, action::Fail{planner::target(*pod), std::string(planner::kCannotStart) + "its run has ended"});
    } else {
      draft.remake(*pod);
    }
  }
  draft.budgets = find_budgets(run, snapshot.site);
  find_outgrown(draft);
  draft.claims = assign(run, pods, draft.budgets, snapshot.site);

  plan_pause(draft);
  plan_places(draft);
  plan_claims(draft);
  plan_limits(draft);
  plan_budgets(draft);
  plan_sweep(draft);
  plan_report(draft);
  std::ranges::stable_sort(draft.plan.actions, {}, &Action::index);
  return std::move(draft.plan);
}

}  // namespace

Plan plan(const Snapshot& snapshot, Time now) {
  if (snapshot.run == nullptr) return snapshot.gone ? plan_run(snapshot, remains_of(snapshot), now) : Plan();
  const Run& run = *snapshot.run;
  const bool touched = !snapshot.workloads.empty() || std::ranges::any_of(snapshot.pods, &Pod::managed) ||
                       run.hold == Hold::kOurs || run.hold == Hold::kBypassed || !run.waiting.empty();
  const bool has_more_to_do =
      run.ended ? run.ledger.pause || !run.ledger.clocks.empty() : snapshot.site.ns.mode == Mode::kOn;
  return touched || has_more_to_do ? plan_run(snapshot, run, now) : Plan();
}

}  // namespace gangway
