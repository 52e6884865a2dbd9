#include "core/planner/ungate.h"

#include <algorithm>

#include "core/planner/rendezvous.h"
#include "core/planner/shortcuts.h"

namespace gangway::planner {
namespace {

// nullopt while the pod still has Kueue's gate. The webhook then removes ours in the write that removes that one.
std::optional<Action> ungate_unit(const View& view, const Claim& claim, const Unit& unit, const Grant::Source& source) {
  const Pod& pod = *unit.step.pod;
  StartMarks marks = start_marks(view.run, pod, claim.policy, view.now);
  marks.rank = unit.rank;
  marks.round = unit.round;
  add_leader_marks(view, claim, pod, marks);
  if (const auto* exemption = std::get_if<Exemption>(&source)) return action::Exempt{target(pod), *exemption, marks};
  if (const auto* paid = std::get_if<PaidByGangway>(&source))
    return action::Pay{target(pod), paid->payment, paid->additions, pod.tolerations, marks};
  if (pod.queue_gated) return std::nullopt;
  return action::Ungate{target(pod), marks};
}

// Kueue frees the quota of a pod on its own as soon as it has deleted it, while its containers may still be saving.
bool awaits_victims(const View& view, const Grant& grant) {
  // Once one member has been ungated, the others follow it.
  return grant.payer != nullptr && grant.ask->running == 0 && view.snapshot.awaiting_victims.contains(grant.payer->uid);
}

// Kueue removes its gates one by one. A member that keeps its own is likely to refuse Gangway's write too, and a
// rehearsal brings the words of that refusal.
Decision rehearse(const View& view, const Grant& grant) {
  Decision decision;
  const Ask& ask = *grant.ask;
  if (ask.claim->policy.gang == Gang::kNone || grant.payer == nullptr) return decision;
  const bool is_paid = std::holds_alternative<ReservationFunding>(ask.funding);
  const bool is_mixed = ask.claim->policy.gang == Gang::kLayer && ask.running == 0;
  const Time overdue = grant.payer->admitted_at.value_or(view.now) + kKueueOverdue;
  const Pods pods = ask.pods();
  const bool is_ready = is_paid || std::ranges::none_of(pods, &Pod::queue_gated);
  if (!is_ready && view.now < overdue) decision.wake_at(overdue);
  std::set<const Template*> tried;
  for (const Pod* pod : pods) {
    const bool is_due = is_ready ? is_mixed : pod->queue_gated && view.now >= overdue;
    const NodeId node = is_due ? view.run.locate(pod->origin.path).node : kNoNode;
    if (node == kNoNode || !tried.insert(view.run[node].spec.get()).second) continue;
    action::Rehearse rehearsal{target(*pod)};
    std::ranges::transform(pods, std::back_inserter(rehearsal.members), &Pod::uid);
    decision += std::move(rehearsal);
  }
  return decision;
}

bool awaits_kueues_gates(const Grant& grant) {
  const Ask& ask = *grant.ask;
  return ask.claim->policy.gang == Gang::kLayer && ask.running == 0 &&
         std::holds_alternative<AlreadyEnqueued>(ask.funding) && std::ranges::any_of(ask.pods(), &Pod::queue_gated);
}

bool needs_scheduler_group(const Claim& claim) {
  const auto* members = std::get_if<Members>(&claim.demand);
  return claim.policy.placement != Placement::kNone && members != nullptr && members->gang != Gang::kNone;
}

}  // namespace

Decision ungate(const View& view, std::span<const Grant> grants) {
  Decision decision;
  for (const Grant& grant : grants) {
    const auto& [ask, sources, payer] = grant;
    const Claim& claim = *ask->claim;
    if (awaits_victims(view, grant)) {
      decision += wait_of(view, claim, wait::ForVictims(), ask->pods());
      continue;
    }
    decision += rehearse(view, grant);
    if (awaits_kueues_gates(grant)) continue;
    const std::size_t before = decision.actions.size();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (auto action = ungate_unit(view, claim, ask->units[i], sources[i])) decision += std::move(*action);
    }
    if (decision.actions.size() == before) continue;
    decision += ensure_service(view, *ask, decision.ledger);
    if (!needs_scheduler_group(claim)) continue;
    // The gang scheduler waits for these pods and for the members that run already.
    const Placement placement = claim.policy.placement;
    if (decision.ledger.scheduler_groups.emplace(claim.id, placement_name(placement)).second) {
      decision += action::EnsurePodGroup{placement, claim.id, ask->running + static_cast<int>(sources.size()),
                                         ask->units.front().step.pod->traits->priority_class_name};
    }
  }
  return decision;
}

}  // namespace gangway::planner
