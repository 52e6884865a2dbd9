#include "planner/requeue.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::planner {
namespace {

// For a false start that Kueue's waitForPodsReady found, where the gang has no start-timeout to go by.
constexpr Duration kDefaultDelay = std::chrono::seconds(10);
constexpr Duration kLongestDelay = std::chrono::hours(1);

// It doubles with each false start.
Duration delay_after(int earlier_false_starts, const Policy& policy) {
  const Duration first = std::min(policy.start_timeout.value_or(kDefaultDelay), kLongestDelay);
  return std::min(kLongestDelay, first * (1 << std::min(earlier_false_starts, 12)));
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

std::optional<Eviction> find_failed_member(const View& view, const Claim& claim, const Group& group) {
  if (!claim.policy.stop_on_member_failure || view.winding_down || (group.waiting.empty() && group.running.empty()))
    return std::nullopt;
  for (const auto& [pod, at] : steps_of(claim)) {
    // A daemon that its engine has shut down counts as a success, whatever its exit code.
    const bool failed = pod->on_node && !pod->present() && view.run[at.node].progress != Progress::kSucceeded;
    if (failed && pod->group == group.name)
      return Eviction{Cause::kMemberFailed, fmt::format("pod {} failed", pod->name)};
  }
  return std::nullopt;
}

std::optional<Eviction> find_false_start(const View& view, const Claim& claim, const Group& group) {
  const auto deadline = start_deadline(claim, group);
  if (!deadline || view.now < *deadline) return std::nullopt;
  const auto live = std::ranges::count_if(group.all, &Pod::live);
  const auto scheduled = std::ranges::count_if(group.all, [](const Pod* pod) { return pod->live() && pod->on_node; });
  return Eviction{Cause::kNotStarted, fmt::format("{} of {} members had a node after {}", scheduled, live,
                                                  format_duration(claim.policy.start_timeout.value_or(Duration())))};
}

// Members wait, and this group can never take them.
bool is_spent(const Claim& claim, const Group& group) {
  const auto needs_a_group = [](const Step& step) {
    return step.pod->waiting() && (!step.pod->enqueued || !step.pod->group.empty());
  };
  if (std::ranges::none_of(steps_of(claim), needs_a_group)) return false;
  if (group.workload != nullptr && !group.workload->open()) return true;
  if (!group.running.empty()) return false;
  if (!group.waiting.empty()) return group.started && !group.whole();
  return !group.all.empty() || (group.workload != nullptr && group.workload->role != Workload::Role::kPlaceholder);
}

bool must_leave_queue(const Holds& holds, const Claim& claim, const Group& group) {
  // Once one member has been ungated, the others follow it.
  const bool being_ungated = group.started && group.whole();
  return holds.must_leave_queue(claim) && !group.waiting.empty() && group.running.empty() && !being_ungated;
}

}  // namespace

std::optional<Time> start_deadline(const Claim& claim, const Group& group) {
  if (!claim.policy.start_timeout) return std::nullopt;
  std::optional<Time> since =
      group.workload != nullptr && group.workload->admitted() ? group.workload->admitted_at : std::nullopt;
  bool all_scheduled = true;
  for (const Pod* pod : group.all) {
    if (!pod->live()) continue;
    all_scheduled &= pod->on_node;
    // The time starts anew for a retry that joins later.
    if (pod->payment || since)
      since = std::max(since, std::optional(pod->payment ? pod->payment->since : pod->created));
  }
  if (!since || all_scheduled) return std::nullopt;
  // Those times are rounded down to a second.
  return *since + std::chrono::seconds(1) + *claim.policy.start_timeout;
}

std::optional<Rebuild> find_cause_to_rebuild(const View& view, const Holds& holds, const Claim& claim,
                                             const Group& group) {
  if (const auto eviction = find_kueues_eviction(group))
    return Rebuild{given_start(*eviction, !group.all.empty() && view.all_started(*group.all.front()))};
  if (const auto failure = find_failed_member(view, claim, group)) return Rebuild{*failure, true};
  if (const auto false_start = find_false_start(view, claim, group)) return Rebuild{*false_start, true};
  if (must_leave_queue(holds, claim, group) || is_spent(claim, group))
    return Rebuild{{Cause::kPreempted, "its gang is forming again"}};
  return std::nullopt;
}

Decision retire(const View& view, const Claim& claim, const Group& group, const Rebuild& cause) {
  const auto stored = view.run.ledger.gangs.find(claim.id);
  GangRecord record = stored == view.run.ledger.gangs.end() ? GangRecord() : stored->second;
  record.group = view.name_for(fmt::format("{} round {}", claim.id, ++record.round));
  record.stopping = group.name;
  record.why = stop_message(cause.eviction, claim.policy);
  if (cause.eviction.cause == Cause::kNotStarted)
    record.not_before = view.now + delay_after(record.false_starts++, claim.policy);
  Decision decision;
  decision.ledger.gangs.emplace(claim.id, std::move(record));
  if (cause.needs_event) decision += eviction_event(claim.title, cause.eviction, group.name);
  return decision;
}

Decision stop_retired_groups(const View& view, const Ledger& ledger) {
  Decision decision;
  for (const auto& [gang, record] : ledger.gangs) {
    for (const Pod* pod : view.group(record.stopping)) {
      if (pod->live()) decision += stop(*pod, record.why);
    }
  }
  return decision;
}

}  // namespace gangway::planner
