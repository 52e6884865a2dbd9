#include "core/planner/lost_attempts.h"

#include <algorithm>

#include "core/claims/assign.h"
#include "core/planner/ending.h"

namespace gangway::planner {
namespace {

bool is_single(const Claim& claim) {
  const auto* members = std::get_if<Members>(&claim.demand);
  return members != nullptr && members->gang == Gang::kNone;
}

void mark_as_left_last(FlavorRecords& records, const std::string& flavor) {
  int& own = records[flavor].left;
  for (const auto& [name, other] : records) own = std::max(own, name == flavor ? 1 : other.left + 1);
}

bool is_flavors_fault(Cause cause) {
  return cause == Cause::kNotStarted || cause == Cause::kDrained || cause == Cause::kNodeLost ||
         cause == Cause::kEvictedByKubelet || cause == Cause::kRejected || cause == Cause::kCapacityLost;
}

// Kueue forgets an admission at its eviction, but the pod keeps the node labels that it was given. A pod with none was
// on a flavor that has none.
std::set<std::string> flavors_sent_to(const Queues& queues, const ClusterQueue& queue, const Shape& shape) {
  std::set<std::string> labelled;
  std::set<std::string> plain;
  for (const auto& [resource, amount] : shape.requests) {
    for (const std::string& name : queues.flavors_for(queue, shape, resource)) {
      const auto flavor = queues.flavors.find(name);
      if (flavor == queues.flavors.end()) continue;
      if (is_sent_to(shape, flavor->second)) labelled.insert(name);
      if (flavor->second.additions.node_selector.empty()) plain.insert(name);
    }
  }
  return labelled.empty() ? plain : labelled;
}

// A pod whose nodes never came has no such labels. Kueue tries the first flavor that it can.
std::set<std::string> flavors_to_be_provisioned(const Queues& queues, const ClusterQueue& queue, const Shape& shape) {
  std::set<std::string> names;
  for (const auto& [resource, amount] : shape.requests) {
    const auto suitable = queues.flavors_for(queue, shape, resource);
    const auto first = std::ranges::find_first_of(suitable, queue.checked_flavors);
    if (first != suitable.end()) names.insert(*first);
  }
  return names;
}

bool has_choice_of_flavors(const ClusterQueue& queue) {
  return std::ranges::any_of(queue.groups, [](const ResourceGroup& group) { return group.flavors.size() > 1; });
}

class LossCounter {
 public:
  explicit LossCounter(const View& view) : view_(view), queues_(view.snapshot.queues) {}

  Decision count() && {
    for (const Claim& claim : view_.claims) {
      if (!std::holds_alternative<Members>(claim.demand) || claim.policy.fallback_after == 0) continue;
      for (const auto& [pod, at] : steps_of(claim)) {
        if (!has_ended(view_.run[at.node].progress)) count_pod(claim, *pod);
      }
    }
    for (const Claim& claim : view_.budgets.claims) count_reservation(claim);
    std::erase_if(decision_.ledger.flavors, [&](const auto& edit) { return edit.second == stored(edit.first); });
    return std::move(decision_);
  }

 private:
  [[nodiscard]] FlavorRecords stored(const std::string& key) const {
    const auto found = view_.run.ledger.flavors.find(key);
    return found != view_.run.ledger.flavors.end() ? found->second : FlavorRecords();
  }

  FlavorRecords& records_of(const Claim& claim) {
    const std::string key = flavors_key_of(claim);
    return decision_.ledger.flavors.try_emplace(key, stored(key)).first->second;
  }

  void note(const Claim& claim, const std::set<std::string>& flavors, std::string_view attempt) {
    for (const std::string& flavor : flavors) {
      auto& attempts = records_of(claim)[flavor].attempts;
      const bool is_new = attempts.insert(requeue_key(attempt)).second;
      if (!is_new || std::ssize(attempts) % claim.policy.fallback_after != 0) continue;
      mark_as_left_last(records_of(claim), flavor);
      if (claim.paid_by) mark_as_left_last(records_of(view_.budget(*claim.paid_by)), flavor);
    }
  }

  [[nodiscard]] std::optional<Cause> cause_of_loss(const Claim& claim, const Pod& pod) const {
    if (!pod.present() && pod.origin.work.state != Work::State::kSucceeded) {
      const auto stop = stop_of(pod, claim.policy, pod.eviction && view_.all_started(pod));
      if (stop && (!pod.gated || pod.eviction)) return stop->cause;
    }
    const Workload* workload = pod.waiting() && pod.enqueued ? view_.workload_of(pod) : nullptr;
    return workload != nullptr && workload->eviction ? std::optional(workload->eviction->cause) : std::nullopt;
  }

  void count_pod(const Claim& claim, const Pod& pod) {
    const auto cause = cause_of_loss(claim, pod);
    if (!cause || !is_flavors_fault(*cause) || has_pod_affinity(pod.traits->shape)) return;
    // The members that queue singly would make many attempts of one drain.
    const std::string& round = pod.round.empty() ? pod.group : pod.round;
    if (round.empty() && !is_single(claim)) return;
    const ClusterQueue* queue = queues_.behind(view_.run.ref.ns, claim.policy.queue);
    if (queue == nullptr || (pod.queue_gated && cause != Cause::kCapacityLost)) return;
    if (!has_choice_of_flavors(*queue)) return;
    const auto flavors =
        (pod.queue_gated ? flavors_to_be_provisioned : flavors_sent_to)(queues_, *queue, pod.traits->shape);
    note(claim, flavors, round.empty() ? pod.uid : round);
  }

  void count_reservation(const Claim& claim) {
    const Workload* workload = view_.workload(claim.id);
    if (workload == nullptr || !workload->eviction || workload->eviction->cause != Cause::kCapacityLost) return;
    const ClusterQueue* queue = queues_.behind(workload->ns, workload->queue);
    if (queue == nullptr || claim.policy.fallback_after == 0) return;
    for (const AdmittedSet& each : workload->sets)
      note(claim, flavors_to_be_provisioned(queues_, *queue, each.set.shape), workload->uid);
  }

  const View& view_;
  const Queues& queues_;
  Decision decision_;
};

}  // namespace

std::string flavors_key_of(const Claim& claim) {
  return requeue_key(is_single(claim) ? steps_of(claim).front().pod->origin.path : claim.id);
}

std::vector<FlavorRecords::const_pointer> flavors_left_by(const View& view, const Claim& claim) {
  const auto& all = view.run.ledger.flavors;
  const auto records = all.empty() || claim.policy.fallback_after == 0 ? all.end() : all.find(flavors_key_of(claim));
  std::vector<FlavorRecords::const_pointer> left;
  if (records == all.end()) return left;
  for (const auto& entry : records->second) {
    if (entry.second.left > 0) left.push_back(&entry);
  }
  std::ranges::sort(left, std::greater(), [](auto entry) { return entry->second.left; });
  return left;
}

Decision count_lost_attempts(const View& view) { return view.run.ended ? Decision() : LossCounter(view).count(); }

Decision end_failed_trials(const View& view) {
  Decision decision;
  if (view.run.ledger.flavors.empty()) return decision;
  for (const Claim& claim : view.claims) {
    if (!is_single(claim)) continue;
    const Pod& pod = *steps_of(claim).front().pod;
    // The line narrows pods too, which is no trial.
    const bool has_moved = (claim.paid_by || is_narrowed(pod.traits->shape)) &&
                           !flavors_left_by(view, claim.paid_by ? view.budget(*claim.paid_by) : claim).empty();
    if (!has_moved || !pod.running() || pod.on_node) continue;
    const Duration patience = claim.policy.start_timeout.value_or(kDefaultStartTimeout);
    if (const Time deadline = view.ungated_at(pod) + patience; view.now < deadline) {
      decision.wake_at(deadline);
    } else {
      const Eviction eviction{Cause::kNotStarted, "it had no node after " + format_duration(patience)};
      decision += stop(pod, stop_for(eviction, claim.policy));
    }
  }
  return decision;
}

}  // namespace gangway::planner
