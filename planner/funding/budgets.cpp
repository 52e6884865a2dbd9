#include "planner/funding/budgets.h"

#include <algorithm>
#include <iterator>

#include "planner/funding/budget_users.h"
#include "planner/funding/queue.h"
#include "planner/funding/reservation.h"

namespace gangway::planner {
namespace {

// One slot or reservation, with all that depends on it.
struct BudgetState {
  const Claim& claim;
  // Null if it has none.
  const Workload* workload;
  bool wanted;
  const Users& users;
  // For a reservation.
  std::vector<const Ask*> asks;
  // The gated pods that wait for it.
  Pods waiting;

  [[nodiscard]] bool is_slot() const { return !budget_of(claim).is_reservation(); }
  [[nodiscard]] bool in_use() const {
    return std::ranges::any_of(users, [](const User& user) { return may_use_budget(*user.step.pod); });
  }
};

Wait wait_for_budget(const View& view, const BudgetState& budget, Why why) {
  Wait wait = wait_of(view, budget.claim, std::move(why), budget.waiting);
  if (budget.workload != nullptr) {
    wait.since = std::min(wait.since, budget.workload->created);
  } else if (budget_of(budget.claim).scope == kRoot) {
    wait.since = std::min(wait.since, view.run.created);
  }
  return wait;
}

Wait wait_for_admission(const View& view, const BudgetState& budget, Resources need) {
  Wait wait = wait_for_budget(view, budget, why_not_admitted(view, budget.claim, need, budget.workload));
  wait.need = std::move(need);
  return wait;
}

// Kueue fills in no priority for a Workload that it did not make. nullopt if the class that is named does not exist.
std::optional<Priority> priority_for(const View& view, const Policy& policy) {
  const Queues& queues = view.snapshot.queues;
  if (const auto& name = policy.priority_class; !name.empty()) {
    const auto found = queues.workload_priorities.find(name);
    return found == queues.workload_priorities.end() ? std::nullopt : std::optional(Priority{found->second, name});
  }
  const auto found = queues.pod_priorities.find(view.run.pod_priority_class);
  return found == queues.pod_priorities.end() ? Priority() : Priority{found->second, found->first, true};
}

Decision ask_for_budget(const View& view, const BudgetState& budget) {
  Decision decision;
  // The engine's locks come before ours, or the two could deadlock.
  if (!view.run.ready) return decision += wait_for_budget(view, budget, wait::RunNotReady());
  const Claim& claim = budget.claim;
  const auto sets = budget.is_slot() ? std::vector<PodSet>{{{budget_of(claim).slots, ""}, 1}}
                                     : pod_sets_to_reserve(view, claim, budget.asks);
  const auto role = budget.is_slot() ? Workload::Role::kSlots : Workload::Role::kReservation;
  if (const auto priority = priority_for(view, claim.policy))
    decision += action::CreateWorkload{{claim.id, role, claim.policy.queue, *priority, sets}};
  return decision += wait_for_admission(view, budget, total(sets));
}

// Kueue waits for the owner of an evicted Workload to stop its pods and say so.
Decision give_back_evicted(const View& view, const BudgetState& budget, const Eviction& eviction) {
  Decision decision;
  for (const auto& [step, owner] : budget.users) {
    if (step.pod->running()) decision += stop(*step.pod, stop_message(eviction, owner->policy));
  }
  if (budget.in_use()) return decision += wait_for_budget(view, budget, wait::BudgetEvicted{budget.is_slot()});
  const Workload& workload = *budget.workload;
  // A protected one must not queue again with the priority that it was given once admitted.
  if (!budget.wanted || eviction.cause == Cause::kDeactivated || workload.priority == kProtectedPriority)
    return decision += action::DeleteWorkload{target(workload)};
  return decision += action::ChangeStatus{target(workload), StatusChange::kRequeue};
}

Funded use_budget(const View& view, const BudgetState& budget) {
  const Workload& workload = *budget.workload;
  Funded funded = budget.is_slot() ? Funded() : pay_from(view, budget.claim, workload, budget.users, budget.asks);
  if (!workload.pods_ready) funded.decision += action::ChangeStatus{target(workload), StatusChange::kPodsReady};
  funded.decision += protect(budget.claim.policy, workload);
  return funded;
}

Funded plan_budget(const View& view, const BudgetState& budget) {
  const Workload* workload = budget.workload;
  if (workload != nullptr && workload->eviction && workload->reserved)
    return {give_back_evicted(view, budget, *workload->eviction)};

  const bool dead = workload != nullptr &&
                    (!workload->open() || (workload->eviction && workload->eviction->cause == Cause::kDeactivated));
  const bool outgrown = view.is_outgrown(budget.claim.id);
  // It is given back while the budget before it is not admitted, or two runs could each hold what the other needs.
  const bool out_of_order = view.lacks_budget(budget.claim);
  Decision decision;
  if (!budget.wanted || dead || outgrown || out_of_order) {
    if (outgrown && budget.wanted) decision += wait_for_budget(view, budget, wait::BudgetOutgrown{budget.is_slot()});
    if (workload != nullptr && (dead || !budget.in_use())) decision += action::DeleteWorkload{target(*workload)};
    return {std::move(decision)};
  }
  if (workload == nullptr) return {ask_for_budget(view, budget)};
  if (workload->admitted()) return use_budget(view, budget);
  return {decision += wait_for_admission(view, budget, workload->total())};
}

// The Workload's scope is gone: the run has ended, or its settings have changed.
Decision drop_leftover(const View& view, const Workload& workload) {
  Decision decision;
  bool in_use = false;
  for (const Pod* pod : view.snapshot.pods) {
    const bool is_under_it = workload.role == Workload::Role::kSlots
                                 ? !pod->origin.helper
                                 : pod->payment && pod->payment->workload_uid == workload.uid;
    if (!is_under_it) continue;
    // While the run continues, only pods that occupy quota keep this Workload. Once it has ended, enqueued ones do too.
    in_use |= view.run.ended ? may_use_budget(*pod) : pod->occupying();
    if (workload.eviction && pod->managed && pod->running())
      decision += stop(*pod, stop_message(*workload.eviction, {}));
  }
  if (!in_use && !workload.deleting) decision += action::DeleteWorkload{target(workload)};
  return decision;
}

// nullopt if the run's switch is as it should be, or is its author's.
std::optional<bool> change_of_hold(const View& view, const Obstacles& obstacles, const std::set<ClaimId>& wanted) {
  const Run& run = view.run;
  const auto is_lacking = [&](const Claim& claim) {
    return budget_of(claim).scope == kRoot && wanted.contains(claim.id) && !view.is_admitted(claim.id);
  };
  const bool hold = run.can_hold && !view.winding_down &&
                    (obstacles.paused() || std::ranges::any_of(view.budgets.claims, is_lacking));
  if (run.hold == Hold::kAuthors || run.hold == (hold ? Hold::kOurs : Hold::kNone)) return std::nullopt;
  return hold;
}

}  // namespace

Funded fund_from_budgets(const View& view, const Obstacles& obstacles, const Demand& demand) {
  BudgetUse use = find_budget_use(view, obstacles);
  std::map<ClaimId, std::vector<const Ask*>> asks;
  std::map<ClaimId, Pods> waiting = demand.behind_budget;
  for (const Ask& ask : demand.asks) {
    const auto* funding = std::get_if<ReservationFunding>(&ask.funding);
    if (funding == nullptr) continue;
    asks[funding->reservation].push_back(&ask);
    std::ranges::copy(ask.pods(), std::back_inserter(waiting[funding->reservation]));
  }

  Funded all{std::move(use.decision)};
  all.decision += enforce_time_limits(view);
  for (const Claim& claim : view.budgets.claims) {
    Funded funded =
        plan_budget(view, {claim, view.workload(claim.id), use.wanted.contains(claim.id), use.users.at(claim.id),
                           std::move(asks[claim.id]), std::move(waiting[claim.id])});
    all.decision += std::move(funded.decision);
    std::ranges::move(funded.grants, std::back_inserter(all.grants));
  }
  for (const Workload* workload : view.snapshot.workloads) {
    const bool is_budget = workload->role == Workload::Role::kSlots || workload->role == Workload::Role::kReservation;
    if (is_budget && !use.users.contains(workload->name)) all.decision += drop_leftover(view, *workload);
  }
  all.decision.held = change_of_hold(view, obstacles, use.wanted);
  return all;
}

}  // namespace gangway::planner
