#include "core/planner/moves.h"

#include <unordered_set>

namespace gangway::planner {
namespace {

// Other runs may have members in a group that its author named.
bool may_move(const Pod& pod) { return pod.waiting() && pod.enqueued && !pod.in_authors_group; }

// Kueue passes new labels on to the Workload, but not over a PriorityClass, and not to one that Gangway made.
Decision update_workload(const View& view, const Policy& policy, const Workload& workload) {
  const Priority current{workload.priority, workload.priority_class, workload.has_pod_priority_class};
  const auto named =
      policy.priority_class.empty() ? std::nullopt : view.snapshot.queues.priority_of(policy.priority_class, "");
  const Priority wanted = named && !workload.has_class_of(*named) ? *named : current;
  Decision decision;
  if (wanted != current || workload.queue != policy.queue)
    decision += action::UpdateWorkload{target(workload), {.queue = policy.queue, .priority = wanted}};
  return decision;
}

Decision move_claim(const View& view, const Claim& claim) {
  Decision decision;
  const QueueLabels wanted = queue_entry_for(claim.policy).labels;
  std::unordered_set<const Workload*> workloads;
  for (const auto& [pod, at] : steps_of(claim)) {
    if (!may_move(*pod)) continue;
    const Workload* workload = view.workload_of(*pod);
    if (workload != nullptr && workload->reserved) {
      // Kueue starts no group whose pods name different queues, as they may if it is admitted halfway through a move.
      if (pod->queue_gated && !pod->relabelled && pod->queue_labels.queue != workload->queue)
        decision += action::Relabel{target(*pod), {workload->queue, pod->queue_labels.priority_class}};
    } else if (pod->queue_labels != wanted) {
      if (!cannot_move(claim, *pod, workload)) decision += action::Relabel{target(*pod), wanted};
    } else if (workload != nullptr && workload->open() && !pod->relabelled) {
      workloads.insert(workload);
    }
  }
  if (!decision.actions.empty()) return decision;
  for (const Workload* workload : workloads) decision += update_workload(view, claim.policy, *workload);
  return decision;
}

}  // namespace

Decision move_waiting_pods(const View& view) {
  Decision decision;
  for (const Claim& claim : view.claims) {
    if (std::holds_alternative<Members>(claim.demand) && !claim.policy.problem) decision += move_claim(view, claim);
  }
  return decision;
}

bool cannot_move(const Claim& claim, const Pod& pod, const Workload* workload) {
  // Whatever has relabelled this pod would do the same to the next.
  if (!may_move(pod) || pod.origin.helper || pod.relabelled) return false;
  if (workload != nullptr && workload->reserved) return workload->queue != claim.policy.queue;
  // Kueue lets nobody remove that label.
  return claim.policy.priority_class.empty() && !pod.queue_labels.priority_class.empty();
}

}  // namespace gangway::planner
