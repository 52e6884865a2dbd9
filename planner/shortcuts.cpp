#include "planner/shortcuts.h"

#include <algorithm>

#include "model/budgets.h"
#include "model/names.h"

namespace gangway {

bool is_certain(const Run& run, const Pod& pod, const Claim& claim, const Site& site) {
  if (!claim.policy.problem.empty()) return false;
  return pod.origin.helper || (pod.origin.first_attempt && !run.ledger.pause && !may_have_budgets(run, site));
}

std::optional<QueueEntry> certain_entry(const Run& run, const Pod& pod, const Claim& claim, const Workload* earlier,
                                        const Queues& queues) {
  const auto& members = std::get<Members>(claim.demand);
  QueueEntry entry = queue_entry_for(claim.policy);
  if (members.gang == Gang::kNone) return entry;
  const bool can_place =
      claim.policy.placement == Placement::kNone || queues.schedulers.contains(claim.policy.placement);
  const bool spent = earlier != nullptr && (!earlier->open() || earlier->eviction);
  if (!members.size || !can_place || spent || run.ledger.gangs.contains(claim.id)) return std::nullopt;
  entry.group = claim.id;
  entry.count = std::min(*members.size, claim.policy.gang_min.value_or(*members.size));
  const int rank = last_index(pod.origin.path).value_or(entry.count);
  entry.rank = {rank, *members.size};
  return rank < entry.count ? std::optional(entry) : std::nullopt;
}

bool may_ungate(const Run& run, const Pod& pod, const Workload* workload, int present) {
  // A gang scheduler must be told of a gang before its pods are ungated, which is the loop's work.
  if (!pod.waiting() || !pod.enqueued || pod.queue_gated || pod.own_group || tag_in(pod.scheduler_group)) return false;
  if (workload == nullptr || !workload->admitted() || run.ended || run.ledger.pause) return false;
  const auto retires_it = [&](const auto& gang) { return gang.second.stopping == pod.group; };
  return pod.group.empty() || (present == pod.group_size && std::ranges::none_of(run.ledger.gangs, retires_it));
}

}  // namespace gangway
