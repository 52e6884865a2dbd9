#include "core/planner/funding/budgets.h"

#include <algorithm>
#include <iterator>

#include "core/claims/budget_terms.h"
#include "core/planner/funding/budget_users.h"
#include "core/planner/funding/queue.h"
#include "core/planner/funding/queue_waits.h"
#include "core/planner/funding/reservation.h"
#include "core/planner/funding/turns.h"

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

Turn wait_for_admission(const View& view, const BudgetState& budget, std::vector<PodSet> sets, int priority) {
  const Workload* workload = budget.workload;
  const auto left = fallback_of(view, budget.claim, sets).flavors;
  Wait wait = wait_for_kueue(view, wait_for_budget(view, budget, {}), {total(sets), workload, &budget.claim, left});
  const Workload* slot = budget.claim.after ? view.workload(*budget.claim.after) : nullptr;
  const Time since = std::max(wait.since, slot != nullptr ? slot->admitted_at.value_or(Time()) : Time());
  Turn turn = turn_of(view, wait,
                      {.id = budget.claim.id,
                       .claim = &budget.claim,
                       .sets = std::move(sets),
                       .priority = priority,
                       .since = since,
                       .wide = !budget.is_slot(),
                       .enqueued = workload != nullptr,
                       .workload = workload});
  turn.decision += std::move(wait);
  return turn;
}

// Kueue fills in no priority for a Workload that it did not make, so that is left to the caller.
NewWorkload workload_for(const View& view, const BudgetState& budget) {
  const Claim& claim = budget.claim;
  if (budget.is_slot())
    return {claim.id, Workload::Role::kSlots, claim.policy.queue, {}, {{{budget_of(claim).slots, ""}, 1}}, true};
  NewWorkload workload{
      claim.id, Workload::Role::kReservation, claim.policy.queue, {}, pod_sets_to_reserve(view, claim, budget.asks)};
  workload.provisioning = provisioning_of(view.run, claim);
  // A ProvisioningRequest needs containers, so they are kept unless a LimitRange would change or refuse them.
  workload.as_overhead = !std::ranges::all_of(
      workload.sets, [&](const PodSet& set) { return view.snapshot.site.limits.leaves_alone(set.shape.requests); });
  return workload;
}

Decision ask_for_budget(const View& view, const BudgetState& budget) {
  Decision decision;
  // The engine's locks come before ours, or the two could deadlock.
  if (!view.run.ready)
    return decision +=
           wait_for_budget(view, budget, wait::RunNotReady{view.run[kRoot].awaited_lock.value_or(Lock()).name});
  NewWorkload workload = workload_for(view, budget);
  const auto priority = budget_priority(view.run, budget.claim, view.snapshot.site);
  workload.priority = priority.value_or(Priority());
  Turn turn = wait_for_admission(view, budget, workload.sets, workload.priority.value);
  if (!priority || !turn.may_enqueue) return std::move(turn.decision);
  turn.decision += announce_fallback(budget.claim, fallback_of(view, budget.claim, workload.sets).flavors);
  return turn.decision += action::CreateWorkload{std::move(workload)};
}

// While it has no quota, it follows the run's settings, its steps and the namespace's LimitRanges.
Decision keep_up_to_date(const View& view, const BudgetState& budget) {
  const Workload& current = *budget.workload;
  const auto priority = budget_priority(view.run, budget.claim, view.snapshot.site);
  Decision decision;
  if (current.reserved || !priority) return decision;
  NewWorkload wanted = workload_for(view, budget);
  wanted.priority = *priority;
  // A priority that someone has edited stays. The one that `protect` gave is reset, or Kueue would admit this first.
  if (current.has_class_of(*priority) && current.priority != kProtectedPriority)
    wanted.priority.value = current.priority;
  // The Workload's status counts what it has given back by its present pod sets.
  const auto has_shrunk = [](const AdmittedSet& set) { return set.reclaimed > 0; };
  // The first release wrote no digest. Its Workloads stay as they are, unless their made-up pods do harm.
  const bool is_old_and_sound = current.digest.empty() && !current.unfit && current.total() == total(wanted.sets) &&
                                view.snapshot.site.limits == LimitRange();
  if (wanted.digest() == current.digest || is_old_and_sound || std::ranges::any_of(current.sets, has_shrunk))
    wanted.sets.clear();
  if (!wanted.sets.empty() || wanted.queue != current.queue || wanted.priority.value != current.priority ||
      !current.has_class_of(*priority)) {
    decision += action::UpdateWorkload{target(current), std::move(wanted)};
  } else if (current.withdrawn) {
    decision += action::ChangeStatus{target(current), StatusChange::kReturn};
  }
  return decision;
}

// Preempting a budget stops every step under it, so it is protected for as long as any of those is.
Decision protect_for_steps(const View& view, const BudgetState& budget) {
  const auto is_protected = [](const Claim& claim) { return claim.policy.on_eviction == OnEviction::kProtect; };
  if (is_protected(budget.claim) ||
      std::ranges::any_of(budget.users, [&](const User& user) { return is_protected(*user.claim); }))
    return protect(*budget.workload);
  Decision decision;
  if (budget.workload->priority != kProtectedPriority) return decision;
  const auto usual = budget_priority(view.run, budget.claim, view.snapshot.site);
  if (usual && usual->value != kProtectedPriority)
    decision += action::SetPriority{target(*budget.workload), usual->value};
  return decision;
}

// Pods of a run that this one has started may run under it.
bool is_borrowed(const View& view, const Workload& workload) {
  return view.snapshot.family.borrowed.contains(workload.uid);
}

Decision stop_users(const BudgetState& budget, const Eviction& eviction) {
  Decision decision;
  for (const auto& [step, owner] : budget.users) {
    if (step.pod->running()) decision += stop(*step.pod, stop_for(eviction, owner->policy));
  }
  return decision;
}

// The steps have been running on a slot of their run's maker, which has been evicted.
Decision give_back_loans(const View& view, const BudgetState& budget) {
  for (const Workload* loan : view.snapshot.family.recalled) {
    const auto is_in_loan = [&](const auto& slot) { return loan->total().contains(slot.first); };
    if (loan->eviction && !view.is_admitted(budget.claim.id) &&
        std::ranges::any_of(budget_of(budget.claim).slots, is_in_loan))
      return stop_users(budget, *loan->eviction);
  }
  return {};
}

// Kueue waits for the owner of an evicted Workload to stop its pods and say so.
Decision give_back_evicted(const View& view, const BudgetState& budget, const Eviction& eviction) {
  Decision decision = stop_users(budget, eviction);
  const Workload& workload = *budget.workload;
  if (budget.in_use() || is_borrowed(view, workload))
    return decision += wait_for_budget(view, budget, wait::BudgetEvicted{budget.is_slot()});
  // A protected one must not queue again with the priority that it was given once admitted.
  if (!budget.wanted || deactivates(eviction.cause) || workload.priority == kProtectedPriority)
    return decision += action::DeleteWorkload{target(workload)};
  return decision += action::ChangeStatus{target(workload), StatusChange::kRequeue};
}

Funded use_budget(const View& view, const BudgetState& budget) {
  const Workload& workload = *budget.workload;
  Funded funded = budget.is_slot() ? Funded() : pay_from(view, budget.claim, workload, budget.users, budget.asks);
  if (!workload.pods_ready) funded.decision += action::ChangeStatus{target(workload), StatusChange::kPodsReady};
  funded.decision += protect_for_steps(view, budget);
  return funded;
}

Funded plan_budget(const View& view, const BudgetState& budget) {
  const Workload* workload = budget.workload;
  if (workload != nullptr && workload->eviction && workload->reserved)
    return {give_back_evicted(view, budget, *workload->eviction)};

  const bool dead =
      workload != nullptr && (!workload->open() || (workload->eviction && deactivates(workload->eviction->cause)));
  const bool outgrown = view.is_outgrown(budget.claim.id);
  // A budget is given back while the budget before it is not admitted, or two runs could each hold what the other
  // needs.
  const bool out_of_order = view.lacks_budget(budget.claim);
  // Kueue lets no Workload change its queue while it has quota, as one does that waits for an admission check.
  const bool misplaced = workload != nullptr && workload->reserved && !workload->admitted_at &&
                         workload->queue != budget.claim.policy.queue;
  Decision decision;
  if (!budget.wanted || dead || outgrown || out_of_order || misplaced) {
    if (outgrown && budget.wanted) decision += wait_for_budget(view, budget, wait::BudgetOutgrown{budget.is_slot()});
    if (workload != nullptr && (dead || (!budget.in_use() && !is_borrowed(view, *workload))))
      decision += action::DeleteWorkload{target(*workload)};
    return {std::move(decision)};
  }
  if (workload == nullptr) return {ask_for_budget(view, budget)};
  if (workload->admitted()) return use_budget(view, budget);
  std::vector<PodSet> sets;
  std::ranges::transform(workload->sets, std::back_inserter(sets), &AdmittedSet::set);
  Turn turn = wait_for_admission(view, budget, std::move(sets), workload->priority);
  if (turn.must_leave && !budget.in_use()) return {turn.decision += action::DeleteWorkload{target(*workload)}};
  return {turn.decision += keep_up_to_date(view, budget)};
}

// Kueue stops the pods of a step whose Workload is deleted, since their quota is free again. So must Gangway.
Decision stop_unpaid_steps(const View& view) {
  Decision decision;
  for (const Claim& claim : view.claims) {
    for (const auto& [pod, at] : steps_of(claim)) {
      if (!pod->payment || !pod->running() || view.run.ended || view.payer_of(*pod) != nullptr) continue;
      const Eviction eviction{Cause::kPreempted, pod->is_seated() ? "its Workload was deleted"
                                                                  : "the Workload of its reservation was deleted"};
      decision += stop(*pod, stop_for(eviction, claim.policy));
      decision += eviction_event(claim.title, eviction, pod->payment->workload_uid);
    }
  }
  return decision;
}

// The Workload's scope is gone: the run has ended, or its settings have changed.
Decision drop_leftover(const View& view, const Workload& workload) {
  Decision decision;
  bool in_use = is_borrowed(view, workload);
  for (const Pod* pod : view.snapshot.pods) {
    const bool is_under_it =
        workload.role == Workload::Role::kSlots ? !pod->origin.helper : view.payer_of(*pod) == &workload;
    if (!is_under_it) continue;
    // While the run continues, only pods that occupy quota keep this Workload. Once it has ended, enqueued ones do too.
    in_use |= view.run.ended ? may_use_budget(*pod) : pod->occupying();
    if (workload.eviction && pod->managed && pod->running())
      decision += stop(*pod, stop_for(*workload.eviction, claim_for(view.run, *pod, view.snapshot.site).policy));
  }
  if ((!in_use || !workload.reserved) && !workload.deleting) decision += action::DeleteWorkload{target(workload)};
  return decision;
}

// nullopt if the run's switch is as it should be, or is its author's.
std::optional<bool> change_of_hold(const View& view, const Obstacles& obstacles, const std::set<ClaimId>& wanted) {
  const Run& run = view.run;
  const auto is_lacking = [&](const Claim& claim) {
    return budget_of(claim).scope == kRoot && wanted.contains(claim.id) && !view.is_admitted(claim.id);
  };
  // The engine would not end a held run, so one whose step has failed is left to the gates on its pods.
  const auto has_failed = [](const Node& node) { return node.progress == Progress::kFailed && !node.tolerated; };
  const bool must_wait = (view.lacks_run_key() || std::ranges::any_of(view.budgets.claims, is_lacking)) &&
                         std::ranges::none_of(run.nodes, has_failed);
  const bool hold = run.can_hold && !view.winding_down && (obstacles.paused() || must_wait);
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
  all.decision += stop_unpaid_steps(view);
  for (const Claim& claim : view.budgets.claims) {
    const BudgetState budget{claim,
                             view.workload(claim.id),
                             use.wanted.contains(claim.id),
                             use.users.at(claim.id),
                             std::move(asks[claim.id]),
                             std::move(waiting[claim.id])};
    all.decision += give_back_loans(view, budget);
    all += plan_budget(view, budget);
  }
  for (const Workload* workload : view.snapshot.workloads) {
    const bool is_budget = workload->role == Workload::Role::kSlots || workload->role == Workload::Role::kReservation;
    if (is_budget && !use.users.contains(workload->name)) all.decision += drop_leftover(view, *workload);
  }
  all.decision.held = change_of_hold(view, obstacles, use.wanted);
  return all;
}

}  // namespace gangway::planner
