#include "planner/gang_group.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::planner {
namespace {

using namespace std::chrono_literals;

// After Kueue's waitForPodsReady, where the gang has no start-timeout to go by.
constexpr Duration kDefaultDelay = 10s;
constexpr Duration kLongestDelay = 1h;

void back_off(Draft& draft, const Claim& claim) {
  GangRecord& record = draft.ledger.gangs[claim.id];
  const Duration first = claim.policy.start_timeout.value_or(kDefaultDelay);
  record.not_before =
      draft.now + std::min(kLongestDelay, std::min(first, kLongestDelay) * (1 << std::min(record.false_starts, 12)));
  ++record.false_starts;
}

std::optional<Eviction> find_eviction(const Group& group) {
  for (const Pod* pod : group.all) {
    if (pod->eviction) return pod->eviction;
  }
  if (group.workload == nullptr || !group.workload->open() || !group.workload->eviction) return std::nullopt;
  // A group that nobody has touched can wait for its next admission, and keeps its place and its back-off.
  const bool untouched =
      std::ranges::all_of(group.all, [](const Pod* pod) { return pod->waiting() && pod->queue_gated; });
  return untouched && group.workload->eviction->cause == Cause::kPreempted ? std::nullopt : group.workload->eviction;
}

std::optional<Eviction> find_failure(const Draft& draft, const Claim& claim, const Group& group) {
  if (!claim.policy.stop_on_member_failure || draft.winding_down || group.waiting.size() + group.running.size() == 0)
    return std::nullopt;
  for (const Step& step : steps_of(claim)) {
    const Pod& pod = *step.pod;
    // A daemon that its engine has shut down counts as a success, whatever its exit code.
    const bool failed = pod.on_node && !pod.present() && draft.run[step.at.node].progress != Progress::kSucceeded;
    if (failed && pod.group == group.name)
      return Eviction{Cause::kMemberFailed, fmt::format("pod {} failed", pod.name)};
  }
  return std::nullopt;
}

std::optional<Eviction> find_late_start(Draft& draft, const Claim& claim, const Group& group) {
  if (!claim.policy.start_timeout) return std::nullopt;
  std::optional<Time> since =
      group.workload != nullptr && group.workload->admitted() ? group.workload->admitted_at : std::nullopt;
  int live = 0;
  int placed = 0;
  for (const Pod* pod : group.all) {
    if (!pod->live()) continue;
    ++live;
    placed += pod->on_node ? 1 : 0;
    if (pod->payment || since)
      since = std::max(since, std::optional(pod->payment ? pod->payment->since : pod->created));
  }
  // Those times are rounded down to a second.
  if (!since || placed == live || !draft.reached(*since + 1s + *claim.policy.start_timeout)) return std::nullopt;
  return Eviction{Cause::kNotStarted, fmt::format("{} of {} members had a node after {}", placed, live,
                                                  format_duration(*claim.policy.start_timeout))};
}

bool is_spent(const Claim& claim, const Group& group) {
  if (std::ranges::none_of(steps_of(claim), [](const Step& step) {
        return step.pod->waiting() && (!step.pod->bound || !step.pod->group.empty());
      })) {
    return false;
  }
  if (group.workload != nullptr && !group.workload->open()) return true;
  if (!group.running.empty()) return false;
  if (!group.waiting.empty()) return group.started && !group.whole();
  return !group.all.empty() || (group.workload != nullptr && group.workload->role != Workload::Role::kPlace);
}

}  // namespace

Group::Group(const Draft& draft, const Claim& claim) {
  const auto record = draft.ledger.gangs.find(claim.id);
  name = record == draft.ledger.gangs.end() ? claim.id : record->second.group;
  workload = draft.workload(name);
  all = draft.group(name);
  for (const Pod* pod : all) {
    started |= pod->on_node || pod->running();
    count = std::max(count, pod->group_size);
    if (draft.is_decided(*pod) && pod->waiting()) continue;
    if (pod->waiting()) waiting.push_back(pod);
    if (pod->running()) running.push_back(pod);
    present += pod->present() ? 1 : 0;
  }
}

void retire(Draft& draft, const Claim& claim, const Group& group, const std::string& why) {
  GangRecord& record = draft.ledger.gangs[claim.id];
  record.group = draft.name_for(fmt::format("{} round {}", claim.id, ++record.round));
  record.stopping = group.name;
  record.why = why;
}

bool retire_if_due(Draft& draft, const Claim& claim, const Group& group) {
  auto eviction = find_eviction(group);
  if (eviction && !group.all.empty()) eviction = given_start(*eviction, draft.all_started(*group.all.front()));
  if (!eviction) {
    eviction = find_failure(draft, claim, group);
    if (!eviction) eviction = find_late_start(draft, claim, group);
    if (eviction) {
      draft.add(action::Announce{std::string(cause_name(eviction->cause)),
                                 fmt::format("{}: {}", claim.title, stop_message(*eviction, {})), true, group.name,
                                 true});
    }
  }
  if (eviction) {
    retire(draft, claim, group, stop_message(*eviction, claim.policy));
    if (eviction->cause == Cause::kNotStarted) back_off(draft, claim);
    return true;
  }
  // A gang that is half released is let go whole.
  const bool being_released = group.started && group.whole();
  const bool lost_slot = claim.after && !draft.admitted(*claim.after);
  const bool leaves_queue =
      (draft.paused() || lost_slot) && !group.waiting.empty() && group.running.empty() && !being_released;
  if (!leaves_queue && !is_spent(claim, group)) return false;
  retire(draft, claim, group, stop_message({Cause::kPreempted, "its gang is forming again"}, claim.policy));
  return true;
}

}  // namespace gangway::planner
