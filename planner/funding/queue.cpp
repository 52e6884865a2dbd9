#include "planner/funding/queue.h"

#include <algorithm>
#include <unordered_set>

namespace gangway::planner {
namespace {

bool wants_placeholder(const Ask& ask, const ToEnqueue& funding) {
  // Kueue cannot add approvers to a Workload that exists, so a placeholder would be admitted without them.
  const auto needs_approval = [](const Step& step) { return !step.pod->approvers.empty(); };
  return funding.may_use_placeholder && ask.claim->policy.keep_place &&
         std::ranges::none_of(steps_of(*ask.claim), needs_approval);
}

Decision enqueue(const Ask& ask, const std::string& group, int count) {
  Decision decision;
  QueueEntry entry = queue_entry_for(ask.claim->policy);
  entry.group = group;
  entry.count = count;
  for (const Unit& unit : ask.units) {
    // An elastic gang's ranks are known only once its members have been selected.
    entry.rank = ask.claim->policy.is_elastic() ? std::nullopt : unit.rank;
    entry.round = unit.round;
    decision += action::Enqueue{target(*unit.step.pod), entry};
  }
  return decision;
}

// The placeholder's name becomes that of the pod group. A gang notes that in the ledger, for members that join later.
Decision enqueue_in_placeholder(const View& view, const Ask& ask, const ToEnqueue& funding,
                                const std::string& placeholder) {
  Decision decision = enqueue(ask, placeholder, static_cast<int>(ask.units.size()));
  if (funding.group.empty()) return decision;
  GangRecord record = view.run.ledger.record_of(ask.claim->id);
  record.group = placeholder;
  decision.ledger.gangs.emplace(ask.claim->id, std::move(record));
  return decision;
}

Wait wait_in_queue(const View& view, const Ask& ask, const Workload* workload) {
  const Pods pods = ask.pods();
  Resources need;
  for (const Pod* pod : pods) add(need, pod->shape.requests);
  Wait wait = wait_of(view, *ask.claim, why_not_admitted(view, *ask.claim, need, workload), pods);
  wait.need = std::move(need);
  return wait;
}

Decision protect_admitted_steps(const View& view) {
  Decision decision;
  std::unordered_set<const Workload*> seen;
  for (const Claim& claim : view.claims) {
    if (claim.policy.on_eviction != OnEviction::kProtect) continue;
    for (const auto& [pod, at] : steps_of(claim)) {
      const Workload* workload = pod->live() && pod->enqueued ? view.workload_of(*pod) : nullptr;
      if (workload != nullptr && seen.insert(workload).second) decision += protect(claim.policy, *workload);
    }
  }
  return decision;
}

}  // namespace

Funded fund_from_queues(const View& view, std::span<const Ask> asks, const Placeholders& placeholders) {
  Funded funded{protect_admitted_steps(view)};
  std::vector<std::string> unused = placeholders.unused;
  for (const Ask& ask : asks) {
    if (const auto* exemption = std::get_if<Exemption>(&ask.funding)) {
      funded.grants.push_back({&ask, {ask.units.size(), Grant::Source(*exemption)}});
    } else if (const auto* queued = std::get_if<AlreadyEnqueued>(&ask.funding)) {
      if (queued->workload != nullptr && queued->workload->admitted()) {
        funded.grants.push_back({&ask, {ask.units.size(), Grant::Source(AdmittedByKueue())}, queued->workload});
      } else {
        funded.decision += wait_in_queue(view, ask, queued->workload);
      }
    } else if (const auto* fresh = std::get_if<ToEnqueue>(&ask.funding)) {
      const bool wants_one = wants_placeholder(ask, *fresh);
      if (wants_one && placeholders.being_created) continue;
      if (wants_one && !unused.empty()) {
        funded.decision += enqueue_in_placeholder(view, ask, *fresh, unused.back());
        unused.pop_back();
      } else {
        funded.decision += enqueue(ask, fresh->group, fresh->count);
      }
    }
  }
  return funded;
}

Why why_not_admitted(const View& view, const Claim& claim, const Resources& need, const Workload* workload) {
  const Queues& queues = view.snapshot.queues;
  const Policy& policy = claim.policy;
  if (workload != nullptr && workload->reserved && !workload->pending_checks.empty())
    return wait::ForAdmissionChecks{workload->pending_checks};
  if (auto fault = queues.fault(view.run.ref.ns, policy.queue)) return wait::QueueCannotAdmit{std::move(*fault)};
  if (auto fault = queues.never_admits(view.run.ref.ns, policy.queue, need))
    return wait::QueueCannotAdmit{std::move(*fault)};
  if (!policy.priority_class.empty() && !queues.workload_priorities.contains(policy.priority_class))
    return wait::PriorityClassMissing{policy.priority_class};
  if (workload != nullptr && !workload->approvers.empty()) return wait::ForApproval{workload->approvers};
  const auto* budget = std::get_if<Budget>(&claim.demand);
  return wait::ForQuota{budget != nullptr && !budget->is_reservation(), workload != nullptr ? workload->pending : ""};
}

Decision protect(const Policy& policy, const Workload& workload) {
  Decision decision;
  if (policy.on_eviction == OnEviction::kProtect && workload.admitted() && workload.priority != kProtectedPriority)
    decision += action::SetPriority{target(workload), kProtectedPriority};
  return decision;
}

}  // namespace gangway::planner
