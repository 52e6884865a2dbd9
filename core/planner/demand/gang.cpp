#include "core/planner/demand/gang.h"

#include <algorithm>

#include "core/planner/demand/elastic.h"
#include "core/planner/demand/gang_phase.h"
#include "core/planner/demand/step.h"

namespace gangway::planner {
namespace {

// One overload for each phase.
struct DemandInPhase {
  const View& view;
  const Obstacles& obstacles;
  const GangState& gang;
  const Claim& claim = gang.claim;

  Demand operator()(const phase::Ended& /*phase*/) const { return {}; }

  Demand operator()(const phase::Rebuilding& phase) const { return {retire(view, claim, gang.group, phase.cause)}; }

  // Once the core has started, the rest no longer depend on it.
  Demand operator()(const phase::Failed& phase) const {
    if (!gang.core_has_run || claim.policy.stop_on_member_failure) return {refuse(gang.waiting, phase.why)};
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

  Demand operator()(const phase::Obstructed& phase) const {
    return with_rest(obstructed(view, claim, phase.by, pods_of(gang.core_waiting)));
  }

  Demand operator()(const phase::Forming& phase) const {
    Demand demand = waits(phase.why, gang.core_waiting) += half_made();
    if (const auto deadline = deadline_to_form(view, gang)) demand.decision.wake_at(*deadline);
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
    for (const Step& step : gang.newcomers()) ask.units.push_back(gang.unit_of(step));
    if (claim.paid_by) {
      ask.funding = ReservationFunding{*claim.paid_by, group.name};
      if (gang.must_select()) return select_in_reservation(std::move(ask));
    } else if (group.all.empty()) {
      ask.funding = ToEnqueue{group.name, static_cast<int>(ask.units.size())};
    } else {
      ask.funding = ToEnqueue{group.name, group.declared_size};
    }
    return with_rest({.asks = {std::move(ask)}});
  }

  Demand operator()(const phase::Queued& /*phase*/) const { return with_rest(in_queue()); }

  Demand operator()(const phase::Selecting& /*phase*/) const {
    Demand demand = waits(wait::ForSelection(), gang.waiting);
    bool all_enqueued = true;
    for (const Step& step : gang.rest) {
      if (!step.pod->waiting() || step.pod->enqueued) continue;
      all_enqueued = false;
      demand.asks.push_back({&claim, {gang.unit_of(step)}, ToEnqueue()});
    }
    if (all_enqueued && is_time_to_select(demand.decision))
      demand.decision += select_members(view, claim, admitted_members(view, gang));
    return demand;
  }

  Demand operator()(const phase::Admitted& /*phase*/) const { return with_rest(in_queue()); }
  // An engine can make members beyond the core before any of the core.
  Demand operator()(const phase::Running& /*phase*/) const {
    return with_rest(gang.core_has_run ? Demand() : half_made());
  }

  [[nodiscard]] Demand half_made() const {
    HalfMade half{&claim, gang.waiting};
    for (const Member& member : gang.core()) {
      if (member.state == Member::State::kComing) half.missing.push_back(member.node);
    }
    const bool is_located = std::get<Members>(claim.demand).anchor != kRoot;
    if (!is_located || !gang.membership.current || half.missing.empty() || half.waiting.empty() ||
        gang.count_in_core(Member::State::kRunning) > 0)
      return {};
    return {.half_made = {std::move(half)}};
  }

  [[nodiscard]] Demand waits(Why why, std::span<const Step> steps) const {
    Demand demand;
    demand.decision += wait_of(view, claim, std::move(why), pods_of(steps));
    return demand;
  }

  // If it is not, `decision` is told when it will be.
  bool is_time_to_select(Decision& decision) const {
    const auto deadline = selection_deadline(view, gang);
    if (deadline && view.now < *deadline) decision.wake_at(*deadline);
    return deadline && *deadline <= view.now;
  }

  [[nodiscard]] Demand select_in_reservation(Ask ask) const {
    Demand demand;
    if (!is_time_to_select(demand.decision)) return demand += waits(wait::ForMembers(), gang.waiting);
    std::vector<Unit>& candidates = ask.candidates.emplace();
    for (const Step& step : gang.rest) {
      if (step.pod->waiting()) candidates.push_back(gang.unit_of(step));
    }
    std::ranges::sort(candidates, {}, [](const Unit& unit) { return unit.rank.value_or(Rank()).index; });
    return with_rest({.asks = {std::move(ask)}});
  }

  [[nodiscard]] Demand in_queue() const {
    Ask ask{&claim, {}, AlreadyEnqueued{gang.group.workload}, static_cast<int>(gang.group.running.size())};
    for (const Pod* pod : gang.group.waiting) ask.units.push_back({{pod}, rank_to_start_with(*pod)});
    Demand demand{.asks = {std::move(ask)}};
    // A member that has come too late for this group waits for the next.
    const auto late = gang.newcomers();
    return late.empty() ? demand : demand += waits(wait::ForMembers(), late);
  }

  // Any other member was told its rank when it was enqueued.
  [[nodiscard]] std::optional<Rank> rank_to_start_with(const Pod& pod) const {
    return claim.policy.is_elastic() ? gang.rank_of(pod) : std::nullopt;
  }

  // Adds the demand of the members beyond the core.
  [[nodiscard]] Demand with_rest(Demand demand) const {
    // A gang scheduler is told of the rest only when it has scheduled the core.
    const bool being_scheduled =
        claim.policy.placement != Placement::kNone && !std::ranges::all_of(gang.group.running, &Pod::on_node);
    // A member of the core that is being retried does not delay the rest.
    const bool core_is_starting =
        std::ranges::any_of(gang.core_waiting, [](const Step& step) { return step.pod->origin.first_attempt; });
    const bool may_follow = gang.core_has_run && !core_is_starting && !being_scheduled;
    for (const Step& step : gang.rest) {
      if (may_follow || (step.pod->enqueued && !gang.must_select())) {
        demand += demand_of_step(view, obstacles, claim, gang.unit_of(step));
      } else if (step.pod->waiting()) {
        demand += waits(wait::ForFirstMembers{gang.core().size()}, {&step, 1});
      }
    }
    return demand;
  }
};

// The members whose last pod has failed, and that their engine will not run again.
int count_failed(const View& view, const Claim& claim) {
  std::set<NodeId> failed;
  for (const auto& [pod, at] : steps_of(claim)) {
    if (view.run[at.node].progress == Progress::kFailed) failed.insert(at.node);
  }
  return static_cast<int>(failed.size());
}

GangStatus status_of(const View& view, const GangState& gang) {
  const auto& members = gang.membership.members;
  const auto is_running = [](const Step& step) { return step.pod->running() && !step.pod->hindrance; };
  const auto is_hindered = [](const Step& step) { return step.pod->hindrance != nullptr; };
  GangStatus status{
      .title = gang.claim.title,
      .queue = gang.claim.policy.queue,
      .waiting = static_cast<int>(std::ssize(gang.waiting) + std::ranges::count_if(steps_of(gang.claim), is_hindered)),
      .running = static_cast<int>(std::ranges::count_if(steps_of(gang.claim), is_running)),
      .done = static_cast<int>(std::ranges::count(members, Member::State::kDone, &Member::state)),
      .failed = count_failed(view, gang.claim)};
  if (gang.membership.complete)
    status.size = gang.selection != nullptr ? members.size() : gang.claim.policy.gang_size.value_or(members.size());
  return status;
}

}  // namespace

Demand demand_of_gang(const View& view, const Obstacles& obstacles, const Claim& claim) {
  const GangState gang(view, claim);
  Demand demand = std::visit(DemandInPhase{view, obstacles, gang}, phase_of(view, obstacles, gang));
  if (view.run.ended || (!gang.live && count_failed(view, claim) == 0)) return demand;
  for (const auto& [pod, at] : gang.skipped) {
    if (gang.membership.current) {
      demand.decision += action::Skip{target(*pod)};
    } else {
      demand.decision += wait_of(view, claim, wait::MembersNotRecorded(), {pod});
    }
  }
  demand.gangs.push_back(status_of(view, gang));
  if (const auto deadline = start_deadline(view, claim, gang.group); deadline && view.now < *deadline)
    demand.decision.wake_at(*deadline);
  return demand;
}

}  // namespace gangway::planner
