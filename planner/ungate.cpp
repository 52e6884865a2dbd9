#include "planner/ungate.h"

namespace gangway::planner {
namespace {

// Nothing while the pod still has Kueue's gate. The webhook then removes ours in the write that removes that one.
std::optional<Action> ungate_unit(const Unit& unit, const Grant::Source& source) {
  const Pod& pod = *unit.step.pod;
  if (const auto* exemption = std::get_if<Exemption>(&source)) return action::Exempt{target(pod), *exemption};
  if (const auto* paid = std::get_if<PaidByReservation>(&source))
    return action::Pay{target(pod), paid->payment, paid->additions, pod.tolerations, unit.rank};
  if (pod.queue_gated) return std::nullopt;
  return action::Ungate{target(pod)};
}

bool needs_pod_group(const Claim& claim) {
  const auto* members = std::get_if<Members>(&claim.demand);
  return claim.policy.placement != Placement::kNone && members != nullptr && members->gang != Gang::kNone;
}

}  // namespace

Decision ungate(std::span<const Grant> grants) {
  Decision decision;
  for (const auto& [ask, sources] : grants) {
    const std::size_t before = decision.actions.size();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (auto action = ungate_unit(ask->units[i], sources[i])) decision += std::move(*action);
    }
    const Claim& claim = *ask->claim;
    if (decision.actions.size() == before || !needs_pod_group(claim)) continue;
    // The gang scheduler waits for these pods and for the members that run already.
    const Placement placement = claim.policy.placement;
    if (decision.ledger.pod_groups.emplace(claim.id, placement_name(placement)).second) {
      decision += action::EnsurePodGroup{placement, claim.id, ask->running + static_cast<int>(sources.size()),
                                         ask->units.front().step.pod->priority_class_name};
    }
  }
  return decision;
}

}  // namespace gangway::planner
