#include "core/planner/demand/step.h"

#include "core/planner/fallback.h"
#include "core/planner/moves.h"

namespace gangway::planner {
namespace {

// Kueue cannot give a pod back, so only a new pod can leave the queue or join it again.
bool needs_new_pod(const Obstacles& obstacles, const Claim& claim, const Pod& pod, const Workload* workload) {
  if (workload != nullptr && workload->dropped) return true;
  if (pod.origin.helper) return false;
  if (obstacles.must_leave_queue(claim) || cannot_move(claim, pod, workload)) return true;
  if (workload == nullptr) return false;
  const bool deactivated = workload->eviction && deactivates(workload->eviction->cause);
  return deactivated || (!workload->open() && !pod.in_authors_group);
}

Demand demand_of_enqueued(const View& view, const Obstacles& obstacles, const Claim& claim, const Unit& unit) {
  const Pod& pod = *unit.step.pod;
  const Workload* workload = view.workload_of(pod);
  Demand demand;
  // A group that its author named may have members in other runs. It is whole once all of them own its Workload.
  const bool awaits_others = pod.in_authors_group && workload != nullptr && workload->admitted() &&
                             std::ssize(workload->owner_uids) < pod.group_size;
  if (needs_new_pod(obstacles, claim, pod, workload) || are_stranded(view, claim, {&pod})) {
    demand.decision += recreate(pod);
  } else if (awaits_others) {
    demand.decision += wait_of(view, claim, wait::ForMembers(), {&pod});
  } else {
    demand.asks.push_back({&claim, {unit}, AlreadyEnqueued{workload}});
  }
  return demand;
}

}  // namespace

Demand demand_of_step(const View& view, const Obstacles& obstacles, const Claim& claim, Unit unit) {
  const Pod& pod = *unit.step.pod;
  if (!pod.waiting()) return {};
  if (pod.enqueued) return demand_of_enqueued(view, obstacles, claim, unit);
  if (const auto obstacle = pod.origin.helper ? std::nullopt : obstacles.on(claim))
    return obstructed(view, claim, *obstacle, {&pod});

  if (!unit.rank) unit.rank = queue_entry_for(claim.policy).rank;
  if (claim.paid_by) return {.asks = {{&claim, {unit}, ReservationFunding{*claim.paid_by}}}};
  return {.asks = {{&claim, {unit}, ToEnqueue()}}};
}

Demand demand_of_exempt(const View& view, const Obstacles& obstacles, const Claim& claim, const Exempt& exempt) {
  // Where no webhook clears an author's marks, those marks must not get a pod past Kueue.
  if (!view.snapshot.site.is_on_for(&view.run)) return demand_of_step(view, obstacles, claim, {exempt.step});
  const Pod& pod = *exempt.step.pod;
  if (!pod.live() || pod.enqueued || (!pod.gated && !pod.queue_gated)) return {};
  if (const auto obstacle = pod.exempt || pod.origin.helper ? std::nullopt : obstacles.on(claim))
    return obstructed(view, claim, *obstacle, {&pod});
  return {.asks = {{&claim, {{exempt.step}}, exempt.why}}};
}

}  // namespace gangway::planner
