#include "core/planner/rounds.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/planner/ending.h"
#include "core/planner/fallback.h"
#include "core/planner/moves.h"
#include "core/planner/rendezvous.h"

namespace gangway::planner {
namespace {

constexpr Duration kLongestDelay = std::chrono::hours(1);
constexpr Duration kDelayAfterRefusal = std::chrono::seconds(10);

// The delay doubles with each false start.
Duration delay_after(int earlier_false_starts, Duration first) {
  return std::min(kLongestDelay, std::min(first, kLongestDelay) * (1 << std::min(earlier_false_starts, 12)));
}

// The ungated members that a start-timeout is about.
Pods starting_together(const Claim& claim, const Group& group) {
  Pods members = group.running;
  if (claim.policy.is_elastic()) std::ranges::copy_if(group.followers, std::back_inserter(members), &Pod::running);
  return members;
}

std::optional<Eviction> find_kueues_eviction(const Group& group) {
  for (const Pod* pod : group.all) {
    if (pod->eviction) return pod->eviction;
  }
  if (group.workload == nullptr || !group.workload->open() || !group.workload->eviction) return std::nullopt;
  // A preempted group whose pods Kueue has not ungated yet can simply wait for its next admission.
  const bool untouched =
      std::ranges::all_of(group.all, [](const Pod* pod) { return pod->waiting() && pod->queue_gated; });
  return untouched && group.workload->eviction->cause == Cause::kPreempted ? std::nullopt : group.workload->eviction;
}

// An elastic gang is evicted as one, though in its first round some members have Workloads of their own.
std::optional<Eviction> find_evicted_follower(const Claim& claim, const Group& group) {
  const auto found = std::ranges::find_if(group.followers, [](const Pod* pod) { return pod->eviction && !pod->gated; });
  return claim.policy.is_elastic() && found != group.followers.end() ? (*found)->eviction : std::nullopt;
}

Eviction loss_of_member(const Pod& pod) {
  const auto stop = stop_of(pod, {}, false);
  // One that has ended with no mark of ours was deleted only afterwards, or was evicted by its kubelet.
  const bool was_cut_short = pod.ended() ? pod.stop || (pod.disruption && !pod.terminating)
                                         : pod.origin.work.state == Work::State::kUnfinished;
  if (!stop || !was_cut_short || is_own_doing(stop->cause))
    return {Cause::kMemberFailed, fmt::format("pod {} failed", pod.name)};
  // What the queue or a pause did to one member must not count as a loss for the others.
  if (!is_loss(stop->cause)) return {stop->cause, fmt::format("with pod {} of its gang", pod.name)};
  return {Cause::kMemberDisrupted, fmt::format("pod {}: {}", pod.name, stop->message)};
}

// Kueue would send every replacement to the same node, and only a new Workload is placed anew.
bool is_stuck_to_bad_node(const Pod& pod, const Group& group) {
  return pod.end_hidden && pod.stop && pod.stop->cause == Cause::kRejected && group.workload != nullptr &&
         group.workload->placed;
}

std::optional<Eviction> find_failed_member(const View& view, const Claim& claim, const Group& group) {
  const bool some_are_left =
      !group.waiting.empty() || !group.running.empty() || std::ranges::any_of(group.followers, &Pod::live);
  // An engine that ends a run stops its steps by itself, but not those of an exit handler.
  if ((view.winding_down && !is_exit_handler(claim)) || !some_are_left) return std::nullopt;
  for (const auto& [pod, at] : steps_of(claim)) {
    if (pod->present() || (pod->group != group.name && pod->round != group.name)) continue;
    if (is_stuck_to_bad_node(*pod, group)) return loss_of_member(*pod);
    if (!pod->on_node) continue;
    // The engine is making the pod again, and does not count this as a failure.
    if (view.run.replaced.contains(pod->uid)) continue;
    // A daemon that its engine has shut down counts as a success, whatever its exit code.
    if (view.run[at.node].progress == Progress::kSucceeded) continue;
    // The pod was deleted after its work had succeeded, so it may yet end well.
    if (!pod->ended() && pod->origin.work.state == Work::State::kSucceeded) continue;
    // In a layer, the author may allow some members to fail and not others.
    if (step_policy(view.run, at.node, pod, view.snapshot.site).stop_on_member_failure) return loss_of_member(*pod);
  }
  return std::nullopt;
}

std::optional<Eviction> find_refused_member(const View& view, const Group& group) {
  if (group.running.empty()) return std::nullopt;
  for (const Pod* pod : group.waiting) {
    const auto refusal = view.snapshot.refusals.find(pod->name);
    if (refusal != view.snapshot.refusals.end())
      return Eviction{Cause::kNotStarted,
                      fmt::format("pod {} cannot be ungated: {}", pod->name, printable(refusal->second, 300))};
  }
  return std::nullopt;
}

// The gang would keep its quota for as long as the refusal lasts.
std::optional<Eviction> find_refused_service(const View& view, const Claim& claim, const Group& group) {
  const auto& refusals = view.snapshot.refusals;
  if (refusals.empty() || group.waiting.empty() || group.any_ungated) return std::nullopt;
  const auto refusal = refusals.find(service_of(view, claim));
  if (refusal == refusals.end()) return std::nullopt;
  return Eviction{Cause::kNotStarted, "its Service cannot be made: " + printable(refusal->second, 300)};
}

std::optional<Eviction> find_false_start(const View& view, const Claim& claim, const Group& group) {
  if (auto refused = find_refused_service(view, claim, group)) return refused;
  if (auto refused = find_refused_member(view, group)) return refused;
  const auto deadline = start_deadline(view, claim, group);
  if (!deadline || view.now < *deadline) return std::nullopt;
  const Pods members = starting_together(claim, group);
  const auto scheduled = std::ranges::count_if(members, &Pod::on_node);
  const bool all_scheduled = scheduled == std::ssize(members);
  return Eviction{Cause::kNotStarted,
                  fmt::format("{} of {} members had {} after {}",
                              all_scheduled ? std::ranges::count_if(members, &Pod::started) : scheduled, members.size(),
                              all_scheduled ? "started their containers" : "a node",
                              format_duration(claim.policy.start_timeout.value_or(Duration())))};
}

// Members of the core wait, and this group can never take them: its Workload is closed; or none of it runs, and it has
// either started and lost a member, or been used before and has nobody left.
bool is_spent(const GangState& gang) {
  const Group& group = gang.group;
  // A new pod may yet turn out to be beyond the core.
  const bool core_is_known = gang.settled() || !gang.claim.policy.gang_min;
  const auto needs_group = [&](const Step& step) {
    return step.pod->enqueued ? !step.pod->group.empty() : core_is_known;
  };
  if (std::ranges::none_of(gang.core_waiting, needs_group)) return false;
  if (group.workload != nullptr && !group.workload->open()) return true;
  if (!group.running.empty()) return false;
  if (!group.waiting.empty()) return group.any_ungated && !group.whole();
  return !group.all.empty() || group.workload != nullptr;
}

// Nothing of the group goes on, and a member is about to be made again. By the time that it waits, the old pods and
// their Workload may be gone, and nothing would show that the group's name has been used.
bool is_left_behind(const Group& group) {
  return std::ranges::any_of(group.all, &Pod::end_hidden) && std::ranges::none_of(group.all, &Pod::live) &&
         std::ranges::none_of(group.followers, &Pod::live);
}

// The line takes the gang back, since Kueue would admit it ahead of something that must go first.
bool is_recalled(const View& view, const Claim& claim, const Group& group) {
  return view.snapshot.shared.turns.back.contains(claim.id) && !group.waiting.empty() && !group.any_ungated &&
         (group.workload == nullptr || !group.workload->reserved);
}

bool must_leave_queue(const Obstacles& obstacles, const Claim& claim, const Group& group) {
  // Once one member has been ungated, the others follow it.
  const bool being_ungated = group.any_ungated && group.whole();
  const auto is_stuck = [&](const Pod* pod) { return cannot_move(claim, *pod, group.workload); };
  if (!group.any_ungated && std::ranges::any_of(group.waiting, is_stuck)) return true;
  return obstacles.must_leave_queue(claim) && !group.waiting.empty() && group.running.empty() && !being_ungated;
}

}  // namespace

std::optional<Time> start_deadline(const View& view, const Claim& claim, const Group& group) {
  if (!claim.policy.start_timeout) return std::nullopt;
  const Pods members = starting_together(claim, group);
  if (std::ranges::all_of(members, &Pod::started)) return std::nullopt;
  Time since;
  // The time starts anew for a retry that joins later.
  for (const Pod* pod : members) since = std::max({since, view.ungated_at(*pod), pod->initialized_at});
  // The stored times are rounded down to a second.
  return since + std::chrono::seconds(1) + *claim.policy.start_timeout;
}

std::optional<Rebuild> find_cause_to_rebuild(const View& view, const Obstacles& obstacles, const GangState& gang) {
  const Claim& claim = gang.claim;
  const Group& group = gang.group;
  if (const auto eviction = find_kueues_eviction(group))
    return Rebuild{given_start(*eviction, !group.all.empty() && view.all_started(*group.all.front()))};
  if (const auto eviction = find_evicted_follower(claim, group)) return Rebuild{*eviction};
  if (const auto failure = find_failed_member(view, claim, group)) return Rebuild{*failure, true};
  if (const auto false_start = find_false_start(view, claim, group))
    return Rebuild{*false_start, true,
                   std::min(claim.policy.start_timeout.value_or(kDelayAfterRefusal),
                            view.snapshot.refusals.empty() ? kLongestDelay : kDelayAfterRefusal)};
  if (must_leave_queue(obstacles, claim, group) || is_recalled(view, claim, group) || is_spent(gang) ||
      is_left_behind(group) || are_stranded(view, claim, group.waiting))
    return regroup("its gang is forming again");
  return std::nullopt;
}

Decision retire(const View& view, const Claim& claim, const Group& group, const Rebuild& cause) {
  GangRecord record = view.run.ledger.record_of(claim.id);
  record.group = view.name_for(fmt::format("{} round {}", claim.id, ++record.round));
  record.stopping = group.name;
  record.stop = stop_for(cause.eviction, claim.policy);
  if (cause.eviction.cause == Cause::kNotStarted)
    record.not_before = view.now + delay_after(record.false_starts++, cause.first_delay);
  Decision decision;
  decision.ledger.gangs.emplace(claim.id, std::move(record));
  if (cause.needs_event) decision += eviction_event(claim.title, cause.eviction, group.name);
  return decision;
}

Decision stop_retired_groups(const View& view, const Ledger& ledger) {
  Decision decision;
  for (const auto& [gang, record] : ledger.gangs) {
    for (const Pods* pods : {&view.group(record.stopping), &view.followers(record.stopping)}) {
      for (const Pod* pod : *pods) {
        // A deadline would fail a member that has done its work, and is only saving its outputs.
        const bool is_finishing = record.stop.cause == Cause::kMemberFailed && pod->origin.work.is_over();
        if (pod->live() && !is_finishing) decision += stop(*pod, record.stop);
      }
    }
  }
  return decision;
}

}  // namespace gangway::planner
