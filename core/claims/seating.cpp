#include "core/claims/seating.h"

#include <algorithm>

#include "core/claims/budget_terms.h"

namespace gangway {
namespace {

// A narrower loop has little to gain, so Kueue goes on seeing the pods of its first steps.
constexpr Amount kFillings = 4;

}  // namespace

bool allows_seats(const Queues& queues, std::string_view ns, std::string_view local_queue) {
  const ClusterQueue* queue = queues.behind(ns, local_queue);
  return queue != nullptr && queue->admission_checks.empty() && !queue->shares_by_local_queue &&
         !queues.is_topology_aware(*queue);
}

bool suits_seats(const Run& run, const Step& step, const Policy& policy) {
  // A protected step changes its Workload's priority, and other steps wait for the end of a daemon or a launcher.
  const auto& spec = run[step.at.node].spec;
  if (policy.on_eviction == OnEviction::kProtect || (spec && (spec->daemon || spec->launcher))) return false;
  return policy.gang == Gang::kNone && !objection_to("", step.pod->traits->shape);
}

NodeId unpaced_loop_of(const Run& run, NodeId step) {
  const NodeId loop = run[step].parent;
  if (loop == kNoNode || run[loop].kind != Node::Kind::kLoop || run[loop].open || run.parallelism) return kNoNode;
  for (NodeId id = step; id != kRoot; id = run[id].parent) {
    const auto& spec = run[id].spec;
    if (spec && (spec->parallelism || (id == step && !spec->locks.empty()))) return kNoNode;
  }
  return loop;
}

bool is_in_wide_loop(const Run& run, const Step& step, const Policy& policy, const Queues& queues) {
  const NodeId loop = unpaced_loop_of(run, step.at.node);
  if (loop == kNoNode || !allows_seats(queues, run.ref.ns, policy.queue) || !suits_seats(run, step, policy))
    return false;
  const ClusterQueue& queue = *queues.behind(run.ref.ns, policy.queue);
  return std::ranges::any_of(step.pod->traits->shape.requests, [&](const auto& request) {
    if (request.second <= 0 || !queue.most.contains(request.first)) return false;
    const Amount room = std::max<Amount>(1, amount_of(queue.nominal, request.first) / request.second);
    return room <= (std::ssize(run[loop].children) - 1) / kFillings;
  });
}

bool may_preempt_in(const Queues& queues, const ClusterQueue& queue) {
  const auto reclaims = [&](const auto& entry) {
    const ClusterQueue& other = entry.second;
    return other.reclaims != Reclaims::kNever && queues.root_of(other.cohort) == queues.root_of(queue.cohort);
  };
  return queue.preempts_lower || queue.preempts_equal ||
         (!queue.cohort.empty() && std::ranges::any_of(queues.cluster, reclaims));
}

}  // namespace gangway
