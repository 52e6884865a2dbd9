#include "core/planner/fallback.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/claims/assign.h"
#include "core/coordinator/line/room.h"
#include "core/planner/ending.h"

namespace gangway::planner {
namespace {

// A step's key stays the same when its engine retries it.
std::string key_of(const Claim& claim) {
  const auto* members = std::get_if<Members>(&claim.demand);
  const bool is_single = members != nullptr && members->gang == Gang::kNone;
  return requeue_key(is_single ? members->steps.front().pod->origin.path : claim.id);
}

bool is_flavors_fault(Cause cause) {
  return cause == Cause::kNotStarted || cause == Cause::kDrained || cause == Cause::kNodeLost ||
         cause == Cause::kEvictedByKubelet || cause == Cause::kRejected || cause == Cause::kCapacityLost;
}

// Kueue forgets an admission at its eviction, but the pod keeps the node labels that it was given.
std::set<std::string> flavors_sent_to(const Queues& queues, const ClusterQueue& queue, const Shape& shape) {
  std::set<std::string> names;
  for (const auto& [resource, amount] : shape.requests) {
    for (const std::string& name : queues.flavors_for(queue, shape, resource)) {
      if (queues.flavors.contains(name) && is_sent_to(shape, queues.flavors.at(name))) names.insert(name);
    }
  }
  return names;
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

  FlavorRecord& record_of(const Claim& claim, const std::string& flavor) {
    const std::string key = key_of(claim);
    return decision_.ledger.flavors.try_emplace(key, stored(key)).first->second[flavor];
  }

  void note(const Claim& claim, const std::set<std::string>& flavors, std::string_view attempt) {
    for (const std::string& flavor : flavors) {
      FlavorRecord& record = record_of(claim, flavor);
      record.attempts.insert(requeue_key(attempt));
      if (!record.is_left && std::ssize(record.attempts) < claim.policy.fallback_after) continue;
      record = {.is_left = true};
      if (claim.paid_by) record_of(view_.budget(*claim.paid_by), flavor) = {.is_left = true};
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
    if (!cause || !is_flavors_fault(*cause)) return;
    const ClusterQueue* queue = queues_.behind(view_.run.ref.ns, claim.policy.queue);
    if (queue == nullptr || (pod.queue_gated && cause != Cause::kCapacityLost)) return;
    const auto flavors = (pod.queue_gated ? flavors_to_be_provisioned : flavors_sent_to)(queues_, *queue, pod.shape);
    note(claim, flavors, !pod.round.empty() ? pod.round : !pod.group.empty() ? pod.group : pod.uid);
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

// The flavors that the queue could give to some of the pods. Empty if one of them could get none.
std::set<std::string> flavors_open_to(const Queues& queues, const ClusterQueue& queue, std::span<const PodSet> sets) {
  std::set<std::string> names;
  for (const auto& [resource, amount] : line::need_in(queues, queue, sets).value_or(line::Need()).reach())
    names.emplace(split_flavored(resource).first);
  return names;
}

// Of the flavor's labels, the one that rules out the fewest others. nullopt if each would leave the pods nothing.
std::optional<NodeLabel> label_that_rules_out(const Queues& queues, const ClusterQueue& queue, const Flavor& flavor,
                                              const std::vector<PodSet>& sets) {
  std::optional<NodeLabel> best;
  std::size_t most = 0;
  for (const auto& label : flavor.additions.node_selector) {
    const std::size_t left = flavors_open_to(queues, queue, Fallback{.labels = {label}}.narrow(sets)).size();
    if (left > most) best = label;
    most = std::max(most, left);
  }
  return best;
}

}  // namespace

std::vector<PodSet> Fallback::narrow(std::vector<PodSet> sets) const {
  for (PodSet& set : sets) set.shape = without_nodes(std::move(set.shape), labels);
  return sets;
}

Decision count_lost_attempts(const View& view) { return view.run.ended ? Decision() : LossCounter(view).count(); }

Fallback fallback_of(const View& view, const Claim& claim, std::span<const PodSet> sets) {
  const auto& all = view.run.ledger.flavors;
  const auto records = all.empty() || claim.policy.fallback_after == 0 ? all.end() : all.find(key_of(claim));
  const Queues& queues = view.snapshot.queues;
  const ClusterQueue* queue = records != all.end() ? queues.behind(view.run.ref.ns, claim.policy.queue) : nullptr;
  Fallback fallback;
  if (queue == nullptr) return fallback;
  for (const auto& [name, record] : records->second) {
    const auto flavor = queues.flavors.find(name);
    if (!record.is_left || flavor == queues.flavors.end()) continue;
    const auto narrowed = fallback.narrow({sets.begin(), sets.end()});
    if (flavors_open_to(queues, *queue, narrowed).contains(name)) {
      const auto label = label_that_rules_out(queues, *queue, flavor->second, narrowed);
      if (!label) continue;
      fallback.labels.push_back(*label);
    }
    fallback.flavors.push_back(name);
  }
  fallback.is_fresh_start = fallback.flavors.size() == records->second.size();
  return fallback;
}

Fallback fallback_of(const View& view, const Claim& claim, const Pods& pods, const std::string& group) {
  const auto has_its_flavors = [](const Pod* pod) { return !pod->queue_gated; };
  if (view.run.ledger.flavors.empty() || std::ranges::any_of(view.group(group), has_its_flavors)) return {};
  return fallback_of(view, claim, sets_of(pods));
}

Decision announce_fallback(const Claim& claim, std::span<const std::string> flavors) {
  Decision decision;
  if (flavors.empty()) return decision;
  const auto note = fmt::format("{}: has lost too many attempts on flavor {}, and asks for another; see {}",
                                claim.title, fmt::join(flavors, " and "), key_name(Key::kFallbackAfter));
  return decision += action::RecordEvent{"FellBack", note, true, key_of(claim) + note};
}

}  // namespace gangway::planner
