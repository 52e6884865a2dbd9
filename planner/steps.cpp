#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "planner/passes.h"

namespace gangway::planner {
namespace {

using Reason = Wait::Reason;

bool is_exit_handler(const Claim& claim) { return steps_of(claim).front().pod->origin.exit; }

void find_turns(Draft& draft) {
  if (draft.budgets.turns.empty()) return;
  const Run& run = draft.run;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const NodeId turn = draft.budgets.covers[static_cast<std::size_t>(id)].turn;
    const bool has_run = run[id].progress == Progress::kRunning || run[id].progress == Progress::kSucceeded;
    if (turn != kNoNode && run[id].kind == Node::Kind::kStep && has_run && !has_ended(run[turn].progress))
      draft.on_turn.insert(turn);
  }
  for (const Claim& claim : draft.claims) {
    if (claim.turn == kNoNode) continue;
    for (const Step& step : steps_of(claim)) {
      const Pod& pod = *step.pod;
      const bool between_steps = pod.on_node && !run.blind && !has_ended(run[claim.turn].progress);
      if (pod.occupying() || (pod.live() && pod.bound) || between_steps) draft.on_turn.insert(claim.turn);
    }
  }
}

bool take_turn(Draft& draft, NodeId scope) {
  if (scope == kNoNode || draft.on_turn.contains(scope)) return true;
  for (const NodeId other : draft.on_turn) {
    const auto is_shared = [&](const auto& slot) { return draft.budgets.turns.at(other).contains(slot.first); };
    if (std::ranges::any_of(draft.budgets.turns.at(scope), is_shared)) return false;
  }
  draft.on_turn.insert(scope);
  return true;
}

void plan_exempt(Draft& draft, const Claim& claim, const Exempt& exempt) {
  const Pod& pod = *exempt.step.pod;
  // Where no webhook clears an author's marks, they must not get a pod past Kueue.
  if (draft.snapshot.site.ns.mode != Mode::kOn) return plan_single(draft, claim, exempt.step, std::nullopt);
  if (!pod.live() || pod.bound || (!pod.gated && !pod.queue_gated)) return;
  if (!pod.exempt && !pod.origin.helper && holds_back(draft, claim, {&pod})) return;
  draft.decide(pod, action::Excuse{target(pod), exempt.why});
}

void plan_bound(Draft& draft, const Claim& claim, const Pod& pod) {
  const Workload* workload = draft.workload_of(pod);
  const bool switched_off =
      workload != nullptr && workload->eviction && workload->eviction->cause == Cause::kDeactivated;
  const bool lost_slot = claim.after && !draft.admitted(*claim.after);
  const bool too_late = workload != nullptr && !workload->open();
  // Once Kueue has its pod, only a new pod can leave the queue or take another place in it.
  const bool must_leave = draft.paused() || lost_slot || switched_off || (too_late && !pod.own_group);
  if ((must_leave && !pod.origin.helper) || (workload != nullptr && workload->dropped)) {
    draft.remake(pod);
  } else if (workload == nullptr || !workload->admitted()) {
    Wait wait{Reason::kQuota, claim.title, "", claim.policy.queue, pod.created, 1, pod.shape.requests};
    wait_in_queue(draft, std::move(wait), claim.policy, workload);
  } else if (!pod.own_group || std::ssize(workload->owner_uids) >= pod.group_size) {
    lift(draft, claim, {&pod}, 1);
  }
}

}  // namespace

bool holds_back(Draft& draft, const Claim& claim, const Pods& pods) {
  if (draft.winding_down && !is_exit_handler(claim)) {
    draft.wait(Reason::kEngine, claim, "the run is ending, and starts only its exit handlers", pods);
    return true;
  }
  if (draft.paused()) {
    Wait& pause = draft.plan.waits.front();
    pause.pods += static_cast<int>(pods.size());
    return true;
  }
  if (claim.after && !draft.admitted(*claim.after)) {
    Pods& held = draft.held_for[*claim.after];
    held.insert(held.end(), pods.begin(), pods.end());
    return true;
  }
  if (draft.winding_down || take_turn(draft, claim.turn)) return false;
  draft.wait(Reason::kSlot, claim, "another part of the run is using the same slot", pods);
  return true;
}

std::string awaits_approval(std::string_view approvers) {
  return fmt::format("waits for {} to lift kueue.x-k8s.io/admission-gated-by", approvers);
}

void wait_in_queue(Draft& draft, Wait wait, const Policy& policy, const Workload* workload) {
  const Queues& queues = draft.snapshot.queues;
  std::string fault = queues.fault(draft.run.ref.ns, wait.queue);
  if (fault.empty()) fault = queues.never_admits(draft.run.ref.ns, wait.queue, wait.need);
  if (fault.empty() && !policy.priority_class.empty() && !queues.workload_priorities.contains(policy.priority_class)) {
    fault = fmt::format("WorkloadPriorityClass {} does not exist", policy.priority_class);
  }
  if (workload != nullptr && workload->reserved && !workload->pending_checks.empty()) {
    wait.reason = Reason::kAdmissionCheck;
    wait.why = fmt::format("has quota in queue {}, and waits for admission check {}", wait.queue,
                           fmt::join(workload->pending_checks, ", "));
  } else if (!fault.empty()) {
    wait.reason = Reason::kBlocked;
    wait.why = std::move(fault);
  } else if (workload != nullptr && !workload->approvers.empty()) {
    wait.reason = Reason::kAdmissionCheck;
    wait.why = awaits_approval(workload->approvers);
  } else {
    wait.why =
        fmt::format("waiting for {} in queue {}", wait.need.empty() ? "its turn" : describe(wait.need), wait.queue);
  }
  if (workload != nullptr) wait.queue_says = workload->pending;
  draft.wait(std::move(wait));
}

void place(Draft& draft, const Claim& claim, int count) {
  const auto* members = std::get_if<Members>(&claim.demand);
  if (claim.policy.placement == Placement::kNone || members == nullptr || members->gang == Gang::kNone) return;
  draft.ledger.placed[claim.id] = placement_name(claim.policy.placement);
  if (draft.placing.insert(claim.id).second)
    draft.add(action::Place{claim.policy.placement, claim.id, count, members->steps.front().pod->priority_class_name});
}

void lift(Draft& draft, const Claim& claim, const Pods& pods, int placed) {
  bool first = true;
  for (const Pod* pod : pods) {
    // Kueue's write would drop our gate too, through the hook on pod updates. This is for when it has not.
    if (pod->queue_gated) continue;
    if (std::exchange(first, false)) place(draft, claim, placed);
    draft.decide(*pod, action::Lift{target(*pod)});
  }
}

void protect(Draft& draft, const Policy& policy, const Workload& workload) {
  if (policy.on_eviction == OnEviction::kProtect && workload.admitted() && workload.priority != kProtectedPriority) {
    draft.add(action::SetPriority{target(workload), kProtectedPriority});
  }
}

void plan_single(Draft& draft, const Claim& claim, const Step& step, std::optional<Rank> rank) {
  const Pod& pod = *step.pod;
  if (const Workload* workload = pod.live() && pod.bound ? draft.workload_of(pod) : nullptr)
    protect(draft, claim.policy, *workload);
  if (!pod.waiting()) return;
  if (pod.bound) return plan_bound(draft, claim, pod);
  if (!pod.origin.helper && holds_back(draft, claim, {&pod})) return;

  Binding binding = binding_for(claim.policy);
  if (rank) binding.rank = rank;
  if (claim.paid_by) {
    draft.orders[*claim.paid_by].push_back({&claim, {.steps = {step}}, {binding.rank}});
    return;
  }
  const auto kept = pod.own_group ? "" : take_place(draft, claim);
  if (!kept) return;
  binding.group = *kept;
  binding.count = kept->empty() ? 0 : 1;
  draft.decide(pod, action::Bind{target(pod), std::move(binding)});
}

void plan_claims(Draft& draft) {
  find_turns(draft);
  for (Claim& claim : draft.claims) {
    if (draft.winding_down && is_exit_handler(claim)) {
      // It queues like any step, and does not wait for the run's turn.
      const auto holds_quota = [&](const ClaimId& id) {
        return draft.workload(id) != nullptr && draft.workload(id)->reserved;
      };
      if (claim.after && !holds_quota(*claim.after)) claim.after.reset();
      if (claim.paid_by && !holds_quota(*claim.paid_by)) claim.paid_by.reset();
    }
    if (!claim.policy.problem.empty()) {
      for (const Step& step : steps_of(claim))
        draft.refuse(*step.pod, fmt::format("{}: {}", claim.title, claim.policy.problem));
    } else if (const auto* exempt = std::get_if<Exempt>(&claim.demand)) {
      plan_exempt(draft, claim, *exempt);
    } else if (const auto* open = std::get_if<Undecided>(&claim.demand)) {
      if (open->step.pod->waiting()) draft.wait(Reason::kEngine, claim, open->why, {open->step.pod});
    } else if (std::get<Members>(claim.demand).gang == Gang::kNone) {
      plan_single(draft, claim, steps_of(claim).front(), std::nullopt);
    } else {
      plan_gang(draft, claim);
    }
  }
}

}  // namespace gangway::planner
