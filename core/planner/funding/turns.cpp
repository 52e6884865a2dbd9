#include "core/planner/funding/turns.h"

#include <algorithm>

namespace gangway::planner {
namespace {

bool is_stopped(const Wait& wait) {
  const auto* cannot = std::get_if<wait::QueueCannotAdmit>(&wait.why);
  return cannot != nullptr &&
         (cannot->fault.kind == QueueFault::Kind::kStopped || cannot->fault.kind == QueueFault::Kind::kInactive);
}

// Kueue may rename the resource, which only a first Workload can show.
bool may_be_renamed(const Wait& wait, const InLine& asked) {
  const auto* cannot = std::get_if<wait::QueueCannotAdmit>(&wait.why);
  return cannot != nullptr && cannot->fault.kind == QueueFault::Kind::kNoQuota &&
         (asked.workload == nullptr || (!asked.workload->charged && asked.workload->pending.empty()));
}

// A step whose pod is made again has been ready since its first pod was.
Time ready_since(const Run& run, const Pod& pod) {
  const NodeId id = run.find(pod.origin.path);
  if (id != kNoNode && run[id].wanted && run[id].instance == pod.origin.instance)
    return std::min(*run[id].wanted, pod.created);
  return run.status_offloaded && run.ledger.requeues_of(pod.origin.instance).all > 0 ? run.created : pod.created;
}

}  // namespace

Turn turn_of(const View& view, const Wait& wait, InLine asked) {
  const Queues& queues = view.snapshot.queues;
  const ClusterQueue* queue = queues.behind(view.run.ref.ns, wait.queue);
  if (queue == nullptr || asked.sets.empty() || (asked.workload != nullptr && asked.workload->reserved)) return {};
  // Enqueued now, everything would have Kueue's order when the queue opens. A line whose ClusterQueue is stopped stands
  // still, so that all are in it by then.
  const bool is_shut = is_stopped(wait);
  if (is_shut && queues.find_local(view.run.ref.ns, wait.queue)->stopped) return {.may_enqueue = false};
  // For what is blocked, only Kueue can give the reason, or prove it wrong.
  if (!is_shut && !std::holds_alternative<wait::ForQuota>(wait.why) && !may_be_renamed(wait, asked)) return {};

  // Pods keep what Kueue may rename. One then goes first, and shows the line what Kueue charges for such pods.
  if (std::holds_alternative<Budget>(asked.claim->demand) &&
      queues.find_charge(view.run.ref.ns, total(asked.sets)) == nullptr) {
    for (PodSet& set : asked.sets)
      set.shape.requests = counted(std::move(set.shape.requests), view.snapshot.site.config.uncounted_resources);
  }
  asked.queue = wait.queue;
  if (asked.workload != nullptr) asked.priority = asked.workload->priority;
  const line::Turns& turns = view.snapshot.shared.turns;
  Turn turn{.may_enqueue = !is_shut && turns.go.contains(asked.id), .must_leave = turns.back.contains(asked.id)};
  if (const auto avoid = turns.avoid.find(asked.id); avoid != turns.avoid.end()) turn.avoid = avoid->second;
  turn.decision.in_line.push_back(std::move(asked));
  return turn;
}

Turn turn_of(const View& view, const Wait& wait, const Ask& ask, const Fallback& fallback) {
  return is_outside_line(view, ask) ? Turn() : turn_of(view, wait, ticket_of(view, ask, fallback));
}

bool is_outside_line(const View& view, const Ask& ask) {
  const Pod& first = *ask.units.front().step.pod;
  const auto* fresh = std::get_if<ToEnqueue>(&ask.funding);
  const bool joins_group = fresh != nullptr && !fresh->group.empty() && !view.group(fresh->group).empty();
  const bool is_in_core = fresh != nullptr ? !fresh->group.empty() : !first.group.empty();
  const bool awaits_selection = ask.claim->policy.is_elastic() && !is_in_core;
  return first.origin.helper || first.in_authors_group || !first.traits->approvers.empty() || ask.running > 0 ||
         joins_group || awaits_selection;
}

InLine ticket_of(const View& view, const Ask& ask, const Fallback& fallback) {
  const Queues& queues = view.snapshot.queues;
  const Pods pods = ask.pods();
  const Pod& first = *pods.front();
  const Claim& claim = *ask.claim;
  const auto* queued = std::get_if<AlreadyEnqueued>(&ask.funding);
  const bool is_gang = std::get_if<Members>(&claim.demand) != nullptr &&
                       std::get<Members>(claim.demand).gang != Gang::kNone &&
                       !(queued != nullptr ? first.group : std::get<ToEnqueue>(ask.funding).group).empty();

  // The ask was ready once its last step was, and its slot was admitted.
  Time since;
  bool is_requeued = false;
  for (const Pod* pod : pods) {
    since = std::max(since, ready_since(view.run, *pod));
    is_requeued |= view.run.ledger.requeues_of(pod->origin.instance).all > 0;
  }
  if (const Workload* slot = claim.after ? view.workload(*claim.after) : nullptr)
    since = std::max(since, slot->admitted_at.value_or(since));
  return {
      .id = is_gang ? claim.id : first.origin.instance,
      .claim = &claim,
      .sets = fallback.narrow(sets_of(pods)),
      .priority =
          queues.priority_of(claim.policy.priority_class, first.traits->priority_class_name).value_or(Priority()).value,
      .since = since,
      .is_requeued = is_requeued,
      .wide = is_gang,
      .enqueued = queued != nullptr,
      .workload = queued != nullptr ? queued->workload : nullptr};
}

bool is_held_back(const View& view, const std::string& local_queue) {
  if (view.notices.empty()) return false;
  const LocalQueue* queue = view.snapshot.queues.find_local(view.run.ref.ns, local_queue);
  const auto notice = queue != nullptr ? view.notices.find(queue->cluster_queue) : view.notices.end();
  return notice != view.notices.end() && notice->second.held_back;
}

}  // namespace gangway::planner
