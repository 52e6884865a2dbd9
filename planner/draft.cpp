#include "planner/draft.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/names.h"

namespace gangway::planner {

Draft::Draft(const Snapshot& from, const Run& of, Time at)
    : snapshot(from),
      run(of),
      now(at),
      winding_down(of.ended || of.stopping || (of.deadline && at > *of.deadline)),
      ledger(of.ledger) {
  for (const Workload* each : snapshot.workloads) {
    const bool ours = each->role != Workload::Role::kPods;
    // A name proves nothing: only a Workload that this very run owns can pay for it.
    if (ours && !snapshot.gone && std::ranges::count(each->owner_uids, run.ref.uid) == 0) continue;
    by_name_.emplace(each->name, each);
    if (!ours && each->owner_uids.size() == 1) by_owner_.emplace(each->owner_uids.front(), each);
  }
  for (const Pod* pod : snapshot.pods) {
    if (pod->managed && !pod->group.empty() && (pod->bound || pod->payment)) groups_[pod->group].push_back(pod);
  }
}

const Workload* Draft::workload(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Workload* Draft::workload_of(const Pod& pod) const {
  if (!pod.group.empty()) return workload(pod.group);
  const auto found = by_owner_.find(pod.uid);
  return found == by_owner_.end() ? nullptr : found->second;
}

bool Draft::admitted(std::string_view name) const {
  return workload(name) != nullptr && workload(name)->admitted() && !outgrown.contains(name);
}

const Pods& Draft::group(const std::string& name) const {
  static const Pods none;
  const auto found = groups_.find(name);
  return found == groups_.end() ? none : found->second;
}

bool Draft::all_started(const Pod& pod) const {
  if (pod.group.empty()) return pod.started;
  return std::ranges::count_if(group(pod.group), &Pod::started) >= pod.group_size;
}

std::string Draft::name_for(std::string_view purpose) const { return object_name(run.ref.name, run.ref.uid, purpose); }

void Draft::decide(const Pod& pod, Action action) {
  if (decided_.insert(&pod).second) add(std::move(action));
}

void Draft::remake(const Pod& pod) { decide(pod, action::Remake{target(pod), pod.ended_unseen}); }

void Draft::stop(const Pod& pod, const std::string& message) {
  if (!pod.live()) return;
  if (pod.on_node) {
    decide(pod, action::Stop{target(pod), message});
  } else {
    remake(pod);
  }
}

void Draft::refuse(const Pod& pod, std::string_view why) {
  if (!pod.waiting() || is_decided(pod)) return;
  // The reason may quote another step's message, and must not have this one retried for ever.
  why = trim(why.substr(0, why.find(kQueueAgain)));
  const auto message =
      printable(why.starts_with(kCannotStart) ? std::string(why) : fmt::format("{}{}", kCannotStart, why));
  decide(pod, action::Fail{target(pod), message});
  if (refusals_.insert(message).second) add(action::Announce{"CannotStart", message, true, message});
}

void Draft::wait(Wait wait) {
  const auto [entry, fresh] = wait_index_.try_emplace(wait.subject + '\0' + wait.why, plan.waits.size());
  if (fresh) {
    plan.waits.push_back(std::move(wait));
    return;
  }
  Wait& known = plan.waits[entry->second];
  known.pods += wait.pods;
  known.since = std::min(known.since, wait.since);
}

void Draft::wait(Wait::Reason reason, const Claim& claim, std::string why, const Pods& pods) {
  wait({reason, claim.title, std::move(why), claim.policy.queue, oldest(pods, now), static_cast<int>(pods.size())});
}

bool Draft::reached(Time time) {
  if (time > now) plan.wake = std::min(plan.wake.value_or(time), time);
  return time <= now;
}

Time oldest(const Pods& pods, Time otherwise) {
  return pods.empty() ? otherwise : std::ranges::min(pods, {}, &Pod::created)->created;
}

}  // namespace gangway::planner
