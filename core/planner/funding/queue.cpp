#include "core/planner/funding/queue.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "core/planner/funding/queue_waits.h"
#include "core/planner/funding/seats.h"
#include "core/planner/funding/turns.h"

namespace gangway::planner {
namespace {

// In the order of their ranks, the units take the lowest numbers that their pod sets have free.
std::map<const Pod*, int> number_in_pod_sets(const Pods& group, std::vector<Unit> units) {
  const auto pod_set = [](const Pod& pod) { return pod.in_pod_set_group ? std::string_view() : pod.role; };
  std::set<std::pair<std::string_view, int>> taken;
  for (const Pod* pod : group) {
    if (pod->present()) taken.emplace(pod_set(*pod), pod->group_index);
  }
  std::ranges::stable_sort(units, {}, [](const Unit& unit) { return unit.rank.value_or(Rank()).index; });
  std::map<std::string_view, int> next;
  std::map<const Pod*, int> numbers;
  for (const Unit& unit : units) {
    const std::string_view set = pod_set(*unit.step.pod);
    while (taken.contains({set, next[set]})) ++next[set];
    numbers.emplace(unit.step.pod, next[set]++);
  }
  return numbers;
}

// Of the flavors whose room the line keeps for others.
std::vector<NodeLabel> labels_of(const View& view, const Claim& claim, std::span<const std::string> flavors) {
  const Queues& queues = view.snapshot.queues;
  std::vector<NodeLabel> labels;
  for (const std::string& flavor : flavors) {
    if (auto label = queues.own_node_label(*queues.behind(view.run.ref.ns, claim.policy.queue), flavor))
      labels.push_back(std::move(*label));
  }
  return labels;
}

Decision enqueue(const View& view, const Ask& ask, const ToEnqueue& funding, std::span<const NodeLabel> avoid) {
  const auto& [group, count] = funding;
  Decision decision;
  QueueEntry entry = queue_entry_for(ask.claim->policy);
  entry.group = group;
  entry.count = count;
  const Pods& members = view.group(group);
  // A member that returns to a running gang joins it where it is, even if the run has been moved since.
  if (const auto running = std::ranges::find_if(members, &Pod::running); running != members.end())
    entry.labels = (*running)->queue_labels;
  const auto numbers = group.empty() ? std::map<const Pod*, int>() : number_in_pod_sets(members, ask.units);
  for (const Unit& unit : ask.units) {
    // An elastic gang's ranks are known only once its members have been selected.
    entry.rank = ask.claim->policy.is_elastic() ? std::nullopt : unit.rank;
    entry.round = unit.round;
    if (!group.empty()) entry.index = numbers.at(unit.step.pod);
    const Pod& pod = *unit.step.pod;
    decision +=
        action::Enqueue{target(pod), entry, avoid.empty() ? "" : node_affinity_without(pod.traits->shape, avoid)};
  }
  return decision;
}

Wait wait_for_quota(const View& view, const Ask& ask, const Workload* workload, const Fallback& fallback) {
  const Pods pods = ask.pods();
  Resources need;
  for (const Pod* pod : pods) add(need, pod->traits->shape.requests);
  return wait_for_kueue(view, wait_of(view, *ask.claim, {}, pods),
                        {std::move(need), workload, ask.claim, fallback.flavors});
}

Decision enqueue_in_turn(const View& view, const Ask& ask, const ToEnqueue& funding) {
  const Fallback fallback = fallback_of(view, *ask.claim, ask.pods(), funding.group);
  Wait wait = wait_for_quota(view, ask, nullptr, fallback);
  Turn turn = turn_of(view, wait, ask, fallback);
  Decision decision = std::move(turn.decision);
  if (!decision.in_line.empty() || !turn.may_enqueue) decision += std::move(wait);
  if (!turn.may_enqueue) return decision;
  std::vector<NodeLabel> avoid = labels_of(view, *ask.claim, turn.avoid);
  std::ranges::copy(fallback.labels, std::back_inserter(avoid));
  decision += announce_fallback(*ask.claim, fallback.flavors);
  return decision += enqueue(view, ask, funding, avoid);
}

// The step's ticket is reported until its pod shows the payment, so that it keeps its turn if that write fails.
Funded start_on_seat(const View& view, const Ask& ask, const Workload& seat, InLine ticket) {
  Funded funded;
  ticket.queue = seat.queue;
  funded.decision.in_line.push_back(std::move(ticket));
  if (auto grant = pay_from_seat(view, seat, ask)) funded.grants.push_back(std::move(*grant));
  return funded;
}

// Kueue is asked for the pod itself wherever a seat is refused or cannot be admitted, so that seats never stop a step.
Funded fund_by_seat(const View& view, const Ask& ask, const SeatUse& use) {
  InLine ticket = ticket_of(view, ask, {});
  ticket.seat_kind = use.kind;
  ticket.enqueued = use.seat != nullptr;
  ticket.workload = use.seat;
  if (use.seat != nullptr && use.seat->admitted()) return start_on_seat(view, ask, *use.seat, std::move(ticket));

  Wait wait = wait_for_quota(view, ask, use.seat, {});
  Turn turn = turn_of(view, wait, std::move(ticket));
  Decision decision = std::move(turn.decision);
  const bool is_in_line = !decision.in_line.empty();
  if (is_in_line || !turn.may_enqueue) decision += std::move(wait);
  if (use.seat != nullptr && !is_in_line) decision += action::DeleteWorkload{target(*use.seat)};
  if (!turn.may_enqueue || (use.seat != nullptr && is_in_line)) return {std::move(decision)};

  if (use.new_seat != nullptr && is_in_line && turn.avoid.empty()) {
    NewWorkload seat = *use.new_seat;
    seat.name = new_seat_name(view, *ask.units.front().step.pod);
    if (!view.snapshot.refusals.contains(seat.name)) return {decision += action::CreateWorkload{std::move(seat)}};
  }
  return {decision += enqueue(view, ask, {}, labels_of(view, *ask.claim, turn.avoid))};
}

Decision wait_in_queue(const View& view, const Ask& ask, const Workload* workload) {
  const Pods pods = ask.pods();
  Time enqueued;
  for (const Pod* pod : pods) enqueued = std::max({enqueued, pod->created, pod->enqueued_at});
  // The pods' own affinity has whatever they were to rule out.
  const Fallback fallback{fallback_of(view, *ask.claim, pods, pods.front()->group).flavors};
  Wait wait = wait_for_quota(view, ask, workload, fallback);
  Turn turn = turn_of(view, wait, ask, fallback);
  Decision decision = std::move(turn.decision);
  // A gang leaves the queue by starting a new round.
  if (turn.must_leave && !decision.in_line.front().wide) decision += recreate(*pods.front());
  if (workload == nullptr && std::holds_alternative<wait::ForQuota>(wait.why)) {
    if (view.now < enqueued + kKueueOverdue) {
      decision.wake_at(enqueued + kKueueOverdue);
    } else {
      // Kueue makes none for a group until it has all of its members, and others may be in other runs.
      wait.why = pods.front()->in_authors_group ? Why(wait::ForMembers()) : wait::NoWorkload();
    }
  }
  return decision += std::move(wait);
}

Decision watch_kueues_gate(const View& view, const Ask& ask, const Workload& admitted) {
  Decision decision;
  const Pods pods = ask.pods();
  if (ask.running > 0 || std::ranges::none_of(pods, &Pod::queue_gated)) return decision;
  const Time due = std::max(admitted.admitted_at.value_or(Time()), pods.front()->enqueued_at) + kKueueOverdue;
  const auto is_refused = [&](const Pod* pod) { return view.snapshot.refusals.contains(pod->name); };
  if (std::ranges::any_of(pods, is_refused)) return decision;
  if (view.now >= due) return decision += wait_of(view, *ask.claim, wait::StillGatedByKueue(), pods);
  decision.wake_at(due);
  return decision;
}

Decision protect_admitted_steps(const View& view) {
  Decision decision;
  std::unordered_set<const Workload*> seen;
  for (const Claim& claim : view.claims) {
    if (claim.policy.on_eviction != OnEviction::kProtect) continue;
    for (const auto& [pod, at] : steps_of(claim)) {
      const Workload* workload = pod->live() && pod->enqueued ? view.workload_of(*pod) : nullptr;
      if (workload != nullptr && seen.insert(workload).second) decision += protect(*workload);
    }
  }
  return decision;
}

}  // namespace

Funded fund_from_queues(const View& view, std::span<const Ask> asks) {
  Funded funded{protect_admitted_steps(view)};
  const SeatKinds kinds = find_seat_kinds(view, asks);
  SeatPlan seats = plan_seats(view, kinds);
  funded.decision += std::move(seats.decision);
  for (const Ask& ask : asks) {
    if (const auto use = seats.uses.find(&ask); use != seats.uses.end()) {
      funded += fund_by_seat(view, ask, use->second);
    } else if (const auto* exemption = std::get_if<Exemption>(&ask.funding)) {
      funded.grants.push_back({&ask, {ask.units.size(), Grant::Source(*exemption)}});
    } else if (const auto* queued = std::get_if<AlreadyEnqueued>(&ask.funding)) {
      if (queued->workload != nullptr && queued->workload->admitted()) {
        funded.grants.push_back({&ask, {ask.units.size(), Grant::Source(AdmittedByKueue())}, queued->workload});
        funded.decision += watch_kueues_gate(view, ask, *queued->workload);
      } else {
        funded.decision += wait_in_queue(view, ask, queued->workload);
      }
    } else if (const auto* fresh = std::get_if<ToEnqueue>(&ask.funding)) {
      funded.decision += enqueue_in_turn(view, ask, *fresh);
    }
  }
  return funded;
}

Decision protect(const Workload& workload) {
  Decision decision;
  if (workload.admitted() && workload.priority != kProtectedPriority)
    decision += action::SetPriority{target(workload), kProtectedPriority};
  return decision;
}

}  // namespace gangway::planner
