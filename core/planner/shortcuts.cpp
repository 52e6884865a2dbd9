#include "core/planner/shortcuts.h"

#include <algorithm>

#include "core/claims/key_scopes.h"
#include "core/claims/seating.h"
#include "core/model/run/engine.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

// Only the loop looks at a run's maker.
bool may_be_paused(const Run& run) { return run.ledger.pause || !run.maker.empty(); }

}  // namespace

bool is_certain(const Run& run, const Pod& pod, const Claim& claim, const Site& site) {
  if (claim.policy.problem) return false;
  const bool is_first =
      pod.origin.first_attempt && run.ledger.requeues_of(pod.origin.instance).all == 0 && run.ledger.flavors.empty();
  return pod.origin.helper || (is_first && !may_be_paused(run) && !may_have_budgets(run, site));
}

bool must_make_way(const Run& run, const Pod& pod, Time now) {
  const auto& way = run.ledger.right_of_way;
  return way && now < way->since + kLongestRightOfWay && !pod.origin.helper && !pod.origin.exit &&
         std::ranges::none_of(way->paths, [&](const std::string& path) { return is_within(pod.origin.path, path); });
}

std::optional<QueueEntry> certain_entry(const Run& run, const Pod& pod, const Claim& claim, const Workload* earlier,
                                        const Queues& queues) {
  const auto& members = std::get<Members>(claim.demand);
  QueueEntry entry = queue_entry_for(claim.policy);
  if (members.gang == Gang::kNone)
    return is_in_wide_loop(run, members.steps.front(), claim.policy, queues) ? std::nullopt : std::optional(entry);
  const bool can_place =
      claim.policy.placement == Placement::kNone || queues.schedulers.contains(claim.policy.placement);
  const bool spent = earlier != nullptr && (!earlier->open() || earlier->eviction);
  if (!members.size || !can_place || spent || claim.policy.is_elastic() || run.ledger.gangs.contains(claim.id))
    return std::nullopt;
  entry.group = claim.id;
  entry.count = std::min(*members.size, claim.policy.gang_min.value_or(*members.size));
  const int rank = last_index(pod.origin.path).value_or(entry.count);
  entry.rank = {rank, *members.size};
  entry.index = rank;
  return rank < entry.count ? std::optional(entry) : std::nullopt;
}

bool may_ungate(const Run& run, const Pod& pod, const Claim& claim, const Workload* workload, int present) {
  if (!std::holds_alternative<Members>(claim.demand) || claim.policy.is_elastic() || is_abandoned(run, pod))
    return false;
  // The members of a layer differ, so a policy may refuse the write to only some of them.
  if (claim.policy.gang == Gang::kLayer) return false;
  // The loop must make the Service first.
  if (claim.policy.rendezvous != Rendezvous::kNone) return false;
  // A gang scheduler must be told of a gang before its pods are ungated, which is the loop's work.
  if (!pod.waiting() || !pod.enqueued || pod.queue_gated || pod.in_authors_group || tag_in(pod.traits->scheduler_group))
    return false;
  if (workload == nullptr || !workload->admitted() || run.ended || may_be_paused(run)) return false;
  if (workload->queue != claim.policy.queue) return false;
  const std::string& round = pod.group.empty() ? pod.round : pod.group;
  const auto retires_it = [&](const auto& gang) { return gang.second.stopping == round; };
  if (!round.empty() && std::ranges::any_of(run.ledger.gangs, retires_it)) return false;
  return pod.group.empty() || present == pod.group_size;
}

StartMarks start_marks(const Run& run, const Pod& pod, const Policy& policy, Time now) {
  if (pod.origin.helper) return {};
  // No finalizer can be added once a pod is deleted. Without one it could vanish before it is queued again, before its
  // gang is stopped, or before an engine that makes lost pods again has read that it failed.
  const bool must_be_kept =
      may_run_again(policy) || policy.stop_on_member_failure || !pod.origin.engine->fails_lost_pods();
  return {.requeues = run.ledger.requeues_of(pod.origin.instance),
          .finalizer = must_be_kept,
          .ungated_at = now,
          .is_protected = policy.on_eviction == OnEviction::kProtect};
}

}  // namespace gangway
