#include "planner/shortcuts.h"

#include <algorithm>

#include "model/budgets.h"
#include "model/names.h"

namespace gangway {

bool is_certain(const Run& run, const Pod& pod, const Claim& claim, const Site& site) {
  if (!claim.policy.problem.empty()) return false;
  return pod.origin.helper || (pod.origin.first_attempt && !run.ledger.pause && !may_have_budgets(run, site));
}

std::optional<Binding> certain_binding(const Run& run, const Pod& pod, const Claim& claim, const Workload* earlier,
                                       const Queues& queues) {
  const auto& members = std::get<Members>(claim.demand);
  Binding binding = binding_for(claim.policy);
  if (members.gang == Gang::kNone) return binding;
  const bool can_place =
      claim.policy.placement == Placement::kNone || queues.schedulers.contains(claim.policy.placement);
  const bool spent = earlier != nullptr && (!earlier->open() || earlier->eviction);
  if (!members.size || !can_place || spent || run.ledger.gangs.contains(claim.id)) return std::nullopt;
  binding.group = claim.id;
  binding.count = std::min(*members.size, claim.policy.gang_min.value_or(*members.size));
  const int rank = last_index(pod.origin.path).value_or(binding.count);
  binding.rank = {rank, *members.size};
  return rank < binding.count ? std::optional(binding) : std::nullopt;
}

bool may_lift(const Run& run, const Pod& pod, const Workload* workload, int present) {
  // A gang scheduler must be told of a gang before its pods are let go, which is the loop's work.
  if (!pod.waiting() || !pod.bound || pod.queue_gated || pod.own_group || tag_in(pod.placement_group)) return false;
  if (workload == nullptr || !workload->admitted() || run.ended || run.ledger.pause) return false;
  const auto retires_it = [&](const auto& gang) { return gang.second.stopping == pod.group; };
  return pod.group.empty() || (present == pod.group_size && std::ranges::none_of(run.ledger.gangs, retires_it));
}

}  // namespace gangway
