#include "core/planner/funding/queue_waits.h"

#include <algorithm>
#include <functional>

#include "core/planner/funding/turns.h"

namespace gangway::planner {
namespace {

bool is_slot(const Claim* claim) {
  const auto* budget = claim != nullptr ? std::get_if<Budget>(&claim->demand) : nullptr;
  return budget != nullptr && !budget->is_reservation();
}

// Slots could then take all of the queue's pods, and leave none for the steps under them.
bool has_slot_among_pods(const View& view, const ClusterQueue& queue) {
  return queue.counts_pods() && std::ranges::any_of(view.budgets.claims, [&](const Claim& claim) {
           return is_slot(&claim) && view.snapshot.queues.behind(view.run.ref.ns, claim.policy.queue) == &queue;
         });
}

// Kueue's words can be old: it does not look at each Workload again when a queue or a flavor changes.
bool is_still_unfit(const Workload& workload, const Queues& queues, const ClusterQueue& queue) {
  if (!workload.unfit || !workload.has_no_flavor) return workload.unfit;
  return std::ranges::any_of(workload.sets, [&](const AdmittedSet& each) {
    Shape whole{{{std::string(kPods), each.set.count * kOne}}, each.set.shape.node_constraints};
    add(whole.requests, each.set.shape.requests, each.set.count);
    return std::ranges::any_of(whole.requests, [&](const auto& request) {
      return queue.most.contains(request.first) && queues.flavors_for(queue, whole, request.first).empty();
    });
  });
}

Why why_not_admitted(const View& view, const Wait& wait, const InQueue& asked) {
  const Queues& queues = view.snapshot.queues;
  const std::string& ns = view.run.ref.ns;
  const Workload* workload = asked.workload;
  // A job that a step has created can run on another cluster. It has no claim.
  if (const ClusterQueue* quota = queues.behind(ns, wait.queue);
      asked.claim != nullptr && quota != nullptr && queues.sends_elsewhere(*quota))
    return wait::QueueCannotAdmit{{QueueFault::Kind::kMultiKueue, wait.queue}};
  if (workload != nullptr && workload->reserved && !workload->pending_checks.empty()) {
    const auto asks_for_nodes = std::bind_front(&Queues::is_decided_by, &queues, CheckController::kProvisioning);
    return wait::ForAdmissionChecks{workload->pending_checks,
                                    std::ranges::any_of(workload->pending_checks, asks_for_nodes)};
  }
  if (auto fault = queues.fault(ns, wait.queue)) return wait::QueueCannotAdmit{std::move(*fault)};
  if (auto fault = queues.never_admits(ns, wait.queue, wait.need)) return wait::QueueCannotAdmit{std::move(*fault)};
  if (asked.claim != nullptr && !queues.priority_of(asked.claim->policy.priority_class, ""))
    return wait::PriorityClassMissing{asked.claim->policy.priority_class};
  if (workload != nullptr && !workload->approvers.empty()) return wait::ForApproval{workload->approvers};
  const ClusterQueue& queue = *queues.behind(ns, wait.queue);
  if (workload != nullptr && is_still_unfit(*workload, queues, queue)) return wait::Unfit{workload->pending};
  return wait::ForQuota{is_slot(asked.claim), workload != nullptr ? workload->pending : "",
                        has_slot_among_pods(view, queue), workload == nullptr && is_held_back(view, wait.queue),
                        asked.left_flavors};
}

}  // namespace

Wait wait_for_kueue(const View& view, Wait wait, const InQueue& asked) {
  const Workload* workload = asked.workload;
  if (workload != nullptr) wait.queue = workload->queue;
  wait.need = workload != nullptr && workload->charged
                  ? *workload->charged
                  : counted(view.snapshot.queues.charge_for(view.run.ref.ns, asked.need),
                            view.snapshot.site.config.uncounted_resources);
  wait.why = why_not_admitted(view, wait, asked);
  return wait;
}

}  // namespace gangway::planner
