#include "core/planner/funding/reservation.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/claims/peak.h"
#include "core/planner/demand/elastic.h"
#include "core/planner/fallback.h"
#include "core/planner/funding/reclaim.h"
#include "core/planner/funding/room.h"

namespace gangway::planner {
namespace {

bool is_running_daemon(const Run& run, const Step& step) {
  return step.at.node != kRoot && run[step.at.node].spec->daemon && step.pod->running();
}

std::vector<Step> steps_asking(const Ask& ask) {
  std::vector<Step> steps;
  steps.reserve(ask.units.size());
  for (const Unit& unit : ask.units) steps.push_back(unit.step);
  return steps;
}

// Every pod of the run shows what the cluster adds to a template, whatever pays for it.
std::vector<Step> steps_seen(const View& view) {
  std::vector<Step> seen;
  for (const Claim& claim : view.claims) {
    if (std::holds_alternative<Members>(claim.demand)) std::ranges::copy(steps_of(claim), std::back_inserter(seen));
  }
  return seen;
}

// A pod that the reservation has paid for, and whose room is not free yet.
struct Paid {
  User user;
  const AdmittedSet* set;
};

std::vector<Paid> find_paid(const View& view, const Claim& reservation, const Workload& workload) {
  std::vector<Paid> paid;
  for (const Claim& claim : view.claims) {
    for (const Step& step : steps_of(claim)) {
      const auto& payment = step.pod->payment;
      if (!payment || !step.pod->occupying()) continue;
      if (payment->workload_uid != workload.uid && claim.paid_by != reservation.id) continue;
      const auto named = std::ranges::find(workload.sets, payment->pod_set, &AdmittedSet::name);
      paid.push_back({{step, &claim}, named == workload.sets.end() ? &workload.sets.front() : &*named});
    }
  }
  return paid;
}

Decision enforce_time_limit(const View& view, const Claim& claim, const Pod& pod) {
  Decision decision;
  if (!claim.policy.max_exec_seconds || !pod.payment || !pod.running()) return decision;
  // The time of payment is rounded down to a second.
  const Time deadline =
      pod.payment->since + std::chrono::seconds(*claim.policy.max_exec_seconds) + std::chrono::seconds(1);
  if (view.now < deadline) {
    decision.wake_at(deadline);
    return decision;
  }
  const Eviction eviction{Cause::kTimeLimit, "exceeding the maximum execution time"};
  decision += stop(pod, stop_for(eviction, claim.policy));
  return decision += eviction_event(claim.title, eviction, claim.id);
}

Grant grant_from(const View& view, const Workload& workload, const ReservationRoom& room, const Ask& ask,
                 const std::vector<const AdmittedSet*>& sets) {
  Grant grant{.ask = &ask, .payer = &workload};
  const std::string& group = std::get<ReservationFunding>(ask.funding).group;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    grant.sources.emplace_back(PaidByGangway{{workload.uid, sets[i]->name, view.now, group},
                                             room.additions(*ask.units[i].step.pod, *sets[i])});
  }
  return grant;
}

// The core of an elastic gang has its room. It is paid for in the next plan, together with those that are selected
// here.
Decision select_what_fits(const View& view, ReservationRoom& room, const Ask& ask) {
  std::vector<Unit> selected = ask.units;
  for (const Unit& candidate : ask.candidates.value_or(std::vector<Unit>())) {
    if (!room.take({candidate.step.pod}).empty()) selected.push_back(candidate);
  }
  return select_members(view, *ask.claim, selected);
}

bool covers_all(const Workload& workload, const std::vector<PodSet>& sets) {
  return std::ranges::all_of(sets, [&](const PodSet& set) {
    return std::ranges::any_of(workload.sets, [&](const AdmittedSet& held) {
      return held.set.shape == set.shape && held.set.count >= set.count;
    });
  });
}

// A run never waits for compute while it holds some. So when only daemons are left running, it gives the reservation
// back and asks for `needed`. Asks that this cannot help are refused.
Decision replace_or_refuse(const View& view, const Claim& reservation, const Workload& workload, const Users& users,
                           const std::vector<PodSet>& needed, const std::vector<const Ask*>& too_large) {
  const Run& run = view.run;
  std::vector<NodeId> daemon_graphs;
  for (const auto& [step, claim] : users) {
    if (!step.pod->occupying()) continue;
    if (!is_running_daemon(run, step)) return {};
    daemon_graphs.push_back(run.enclosing(step.at.node, Node::Kind::kGraph));
  }
  const bool is_large_enough = covers_all(workload, needed);
  Decision decision;
  for (const Ask* ask : too_large) {
    const NodeId node = ask->units.front().step.at.node;
    // A daemon of a graph around this step runs until the step has ended.
    const bool beside_daemon = std::ranges::any_of(daemon_graphs, [&](NodeId id) { return run.contains(id, node); });
    const bool hopeless = beside_daemon || (is_large_enough && daemon_graphs.empty());
    if (!hopeless) continue;
    const auto* cause = beside_daemon ? ", which cannot grow while its daemon runs" : " or its flavors' nodes";
    decision +=
        refuse(steps_asking(*ask), fmt::format("{} does not fit the {}{}; set {} to what it needs", ask->claim->title,
                                               reservation.title, cause, key_name(Key::kRequests)));
  }
  if (!daemon_graphs.empty() || is_large_enough) return decision;
  const auto note = fmt::format("{} does not fit the {}; asking for {}", too_large.front()->claim->title,
                                reservation.title, describe(total(needed)));
  decision += action::DeleteWorkload{target(workload)};
  return decision += action::RecordEvent{"ReservationTooSmall", note, true, workload.uid};
}

// Pods can turn out larger than their templates, as with an injected sidecar. The reservation then grows before its
// first pod starts, and before a daemon does, since it cannot grow while that runs.
Decision grow_first(const View& view, const Claim& reservation, const Workload& workload, const Users& users,
                    const std::vector<const Ask*>& asks) {
  const auto is_daemon = [&](const Ask* ask) {
    const NodeId node = ask->units.front().step.at.node;
    return node != kRoot && view.run[node].spec->daemon;
  };
  const auto occupies = [](const User& user) { return user.step.pod->occupying(); };
  const auto was_paid = [&](const Pod* pod) { return view.payer_of(*pod) == &workload; };
  const bool is_unused = std::ranges::none_of(view.snapshot.pods, was_paid);
  Decision decision;
  if (asks.empty() || std::ranges::any_of(users, occupies) || (!is_unused && std::ranges::none_of(asks, is_daemon)))
    return decision;
  // What has shrunk was enough for all that is to come, though it may be less than a new reservation would be.
  if (std::ranges::any_of(workload.sets, [](const AdmittedSet& set) { return set.reclaimed > 0; })) return decision;
  const Resources needed = total(pod_sets_to_reserve(view, reservation, asks));
  if (fits(needed, workload.total())) return decision;
  // Admission checks have passed it as it is, and would not look at it again.
  const ClusterQueue* queue = view.snapshot.queues.behind(workload.ns, workload.queue);
  const bool keeps_its_age = is_unused && queue != nullptr && queue->admission_checks.empty();
  decision += keeps_its_age ? Action(action::ChangeStatus{target(workload), StatusChange::kWithdraw})
                            : action::DeleteWorkload{target(workload)};
  const auto note = fmt::format("{} does not fit the {}; asking for {}", asks.front()->claim->title, reservation.title,
                                describe(needed));
  return decision += action::RecordEvent{"ReservationTooSmall", note, true, workload.uid};
}

// Empty if the reservation holds no flavor that it should leave.
std::string failing_flavor_of(const View& view, const Claim& reservation, const Workload& workload) {
  if (view.run.ledger.flavors.empty()) return "";
  std::vector<PodSet> sets;
  std::set<std::string> held;
  for (const AdmittedSet& each : workload.sets) {
    sets.push_back({each.set.shape, each.set.count + each.reclaimed});
    for (const auto& entry : each.flavors) held.insert(entry.second);
  }
  const auto left = fallback_of(view, reservation, sets).flavors;
  const auto failing = std::ranges::find_first_of(left, held);
  return failing != left.end() ? *failing : "";
}

// The reservation is asked for anew. nullopt if it stays, as it does while a step runs that may need those that ask.
std::optional<Decision> leave_failing_flavor(const View& view, const Claim& reservation, const Workload& workload,
                                             const Users& users, const std::vector<const Ask*>& asks) {
  const std::string flavor = asks.empty() ? "" : failing_flavor_of(view, reservation, workload);
  const auto runs = [](const User& user) { return user.step.pod->running(); };
  if (flavor.empty() || std::ranges::any_of(users, runs)) return std::nullopt;
  Decision decision;
  for (const Ask* ask : asks)
    decision += wait_of(view, *ask->claim, wait::LeavingFlavor{reservation.title, flavor}, ask->pods());
  if (std::ranges::none_of(users, [](const User& user) { return user.step.pod->occupying(); }))
    decision += action::DeleteWorkload{target(workload)};
  return decision;
}

}  // namespace

std::vector<PodSet> pod_sets_to_reserve(const View& view, const Claim& reservation,
                                        const std::vector<const Ask*>& asks) {
  std::vector<Members> waiting;
  waiting.reserve(asks.size());
  std::vector<const Members*> pointers;
  pointers.reserve(asks.size());
  for (const Ask* ask : asks) pointers.push_back(&waiting.emplace_back(Members{steps_asking(*ask)}));
  auto sets = reservation_sets(view.run, reservation, pointers, view.snapshot.site, steps_seen(view));
  const Fallback fallback = fallback_of(view, reservation, sets);
  return fallback.narrow(std::move(sets));
}

Decision enforce_time_limits(const View& view) {
  Decision decision;
  for (const Claim& claim : view.claims) {
    for (const Step& step : steps_of(claim)) decision += enforce_time_limit(view, claim, *step.pod);
  }
  return decision;
}

Funded pay_from(const View& view, const Claim& reservation, const Workload& workload, const Users& users,
                const std::vector<const Ask*>& asks) {
  ReservationRoom room(workload, view.snapshot.queues);
  if (!room.knows_flavors()) return {};
  if (auto leaving = leave_failing_flavor(view, reservation, workload, users, asks)) return {std::move(*leaving)};
  if (Decision growth = grow_first(view, reservation, workload, users, asks); !growth.actions.empty())
    return {std::move(growth)};
  Funded funded;
  // What would be free if every step ended, daemons aside.
  ReservationRoom at_most = room;
  for (const Paid& paid : find_paid(view, reservation, workload)) {
    room.charge(*paid.user.step.pod, *paid.set);
    if (is_running_daemon(view.run, paid.user.step)) at_most.charge(*paid.user.step.pod, *paid.set);
  }

  funded.decision += reclaim(view, reservation, workload, room, steps_seen(view));

  // A gang of which some members run already goes first.
  std::vector<const Ask*> in_turn = asks;
  std::ranges::stable_partition(in_turn, [](const Ask* ask) { return ask->running > 0; });
  std::vector<const Ask*> too_large;
  for (const Ask* ask : in_turn) {
    const Pods pods = ask->pods();
    // Kueue would wait for the approvers, if it saw the pods.
    const auto unapproved = std::ranges::find_if(pods, [](const Pod* pod) { return !pod->traits->approvers.empty(); });
    if (unapproved != pods.end()) {
      funded.decision += wait_of(view, *ask->claim, wait::ForApproval{(*unapproved)->traits->approvers}, pods);
    } else if (const auto sets = room.take(pods); !sets.empty()) {
      if (ask->candidates) {
        funded.decision += select_what_fits(view, room, *ask);
      } else {
        funded.grants.push_back(grant_from(view, workload, room, *ask, sets));
      }
    } else {
      const bool never_fits = ReservationRoom(at_most).take(pods).empty();
      if (never_fits) too_large.push_back(ask);
      funded.decision += wait_of(view, *ask->claim, wait::ForRoom{reservation.title, never_fits}, pods);
    }
  }
  if (!too_large.empty() && funded.grants.empty())
    funded.decision += replace_or_refuse(view, reservation, workload, users,
                                         pod_sets_to_reserve(view, reservation, in_turn), too_large);
  return funded;
}

}  // namespace gangway::planner
