#include "planner/demand/gang.h"

#include <algorithm>

#include "planner/demand/gang_phase.h"
#include "planner/demand/step.h"

namespace gangway::planner {
namespace {

// One overload for each phase.
struct DemandInPhase {
  const View& view;
  const Holds& holds;
  const GangState& gang;
  const Claim& claim = gang.claim;

  Demand operator()(const phase::Ended& /*phase*/) const { return {}; }

  Demand operator()(const phase::Rebuilding& phase) const { return {retire(view, claim, gang.group, phase.cause)}; }

  // Once the core has started, the rest no longer depend on it.
  Demand operator()(const phase::Failed& phase) const {
    if (!gang.started) return {refuse(gang.waiting, phase.why)};
    return with_rest({refuse(gang.core_waiting, phase.why)});
  }

  Demand operator()(const phase::Blocked& /*phase*/) const {
    return waits(wait::SchedulerMissing{claim.policy.placement}, gang.waiting);
  }

  Demand operator()(const phase::Recreating& phase) const {
    Demand demand;
    for (const Pod* pod : phase.strays) demand.decision += recreate(*pod);
    // With a record in the ledger, the webhook leaves the next pod to the loop.
    const auto is_in_other_group = [&](const Step& step) {
      return step.pod->enqueued && step.pod->group != gang.group.name;
    };
    if (!view.run.ledger.gangs.contains(claim.id) && std::ranges::any_of(gang.core_waiting, is_in_other_group))
      demand.decision.ledger.gangs[claim.id] = {.group = gang.group.name};
    return demand;
  }

  Demand operator()(const phase::OnHold& phase) const {
    return with_rest(held_back(view, claim, phase.by, pods_of(gang.core_waiting)));
  }

  Demand operator()(const phase::Forming& phase) const {
    Demand demand = waits(phase.why, gang.core_waiting);
    HalfMade half{&claim, gang.waiting};
    for (const Member& member : gang.core()) {
      if (member.state == Member::State::kComing) half.missing.push_back(member.node);
    }
    if (gang.membership.current && !half.missing.empty() && gang.count(Member::State::kRunning) == 0)
      demand.half_made.push_back(std::move(half));
    return with_rest(std::move(demand));
  }

  Demand operator()(const phase::Backoff& phase) const {
    Demand demand = waits(wait::Backoff{phase.until}, gang.core_waiting);
    demand.decision.wake_at(phase.until);
    return with_rest(std::move(demand));
  }

  Demand operator()(const phase::Ready& /*phase*/) const {
    const Group& group = gang.group;
    Ask ask{.claim = &claim, .running = static_cast<int>(group.running.size())};
    for (const Step& step : gang.newcomers()) ask.units.push_back({step, gang.rank_of(*step.pod)});
    if (claim.paid_by) {
      ask.funding = ReservationFunding{*claim.paid_by, group.name};
    } else if (group.all.empty()) {
      ask.funding = NewWorkloadFunding{group.name, static_cast<int>(ask.units.size()), group.workload == nullptr};
    } else {
      ask.funding = NewWorkloadFunding{group.name, group.count};
    }
    return with_rest({.asks = {std::move(ask)}});
  }

  Demand operator()(const phase::Queued& /*phase*/) const { return with_rest(in_queue()); }
  Demand operator()(const phase::Admitted& /*phase*/) const { return with_rest(in_queue()); }
  Demand operator()(const phase::Running& /*phase*/) const { return with_rest({}); }

  [[nodiscard]] Demand waits(Why why, std::span<const Step> steps) const {
    Demand demand;
    demand.decision += wait_of(view, claim, std::move(why), pods_of(steps));
    return demand;
  }

  [[nodiscard]] Demand in_queue() const {
    Ask ask{&claim, {}, QueueFunding{gang.group.workload}, static_cast<int>(gang.group.running.size())};
    for (const Pod* pod : gang.group.waiting) ask.units.push_back({{pod}});
    return {.asks = {std::move(ask)}};
  }

  // Adds the demand of the members beyond the core.
  [[nodiscard]] Demand with_rest(Demand demand) const {
    // A gang scheduler is told of the rest only when it has scheduled the core.
    const bool being_scheduled =
        claim.policy.placement != Placement::kNone && !std::ranges::all_of(gang.group.running, &Pod::on_node);
    const bool core_is_through = gang.core_waiting.empty() || !gang.core_waiting.front().pod->origin.first_attempt;
    const bool may_follow = gang.started && core_is_through && !being_scheduled;
    for (const Step& step : gang.rest) {
      if (may_follow || step.pod->enqueued) {
        demand += demand_of_step(view, holds, claim, step, gang.rank_of(*step.pod));
      } else if (step.pod->waiting()) {
        demand += waits(wait::ForFirstMembers{gang.core().size()}, {&step, 1});
      }
    }
    return demand;
  }
};

GangStatus status_of(const GangState& gang) {
  const auto& members = gang.membership.members;
  const auto is_running = [](const Step& step) { return step.pod->running(); };
  GangStatus status{.title = gang.claim.title,
                    .queue = gang.claim.policy.queue,
                    .waiting = static_cast<int>(gang.waiting.size()),
                    .running = static_cast<int>(std::ranges::count_if(steps_of(gang.claim), is_running)),
                    .done = static_cast<int>(std::ranges::count(members, Member::State::kDone, &Member::state))};
  if (gang.membership.complete) status.size = gang.claim.policy.gang_size.value_or(members.size());
  return status;
}

}  // namespace

Demand demand_of_gang(const View& view, const Holds& holds, const Claim& claim) {
  const GangState gang(view, claim);
  Demand demand = std::visit(DemandInPhase{view, holds, gang}, phase_of(view, holds, gang));
  if (!gang.live || view.run.ended) return demand;
  demand.gangs.push_back(status_of(gang));
  if (const auto deadline = start_deadline(claim, gang.group); deadline && view.now < *deadline)
    demand.decision.wake_at(*deadline);
  return demand;
}

}  // namespace gangway::planner
