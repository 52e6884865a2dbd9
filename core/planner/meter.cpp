#include "core/planner/meter.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/claims/budgets.h"

namespace gangway {
namespace {

bool has_quota(const Workload& workload) { return workload.reserved && !workload.finished; }

// The pods show when their own Workloads and their seats had quota.
bool is_told_by_pods(const Workload& workload) {
  return workload.role == Workload::Role::kSeat || (workload.role == Workload::Role::kPods && !workload.job);
}

const std::string& queue_of(const Pod& pod) { return pod.is_seated() ? pod.payment->seat_in : pod.queue_labels.queue; }

// Finds the Workload that pays for a pod: its own, its group's, its reservation or its seat.
class Payers {
 public:
  explicit Payers(const Snapshot& snapshot) {
    for (const Workload* each : snapshot.workloads) {
      by_key_.emplace(each->role == Workload::Role::kPods ? each->name : each->uid, each);
      if (each->owner_uids.size() == 1) by_key_.emplace(each->owner_uids.front(), each);
    }
  }

  [[nodiscard]] const Workload* of(const Pod& pod) const {
    const auto found = by_key_.find(pod.payment ? pod.payment->workload_uid : pod.group.empty() ? pod.uid : pod.group);
    return found != by_key_.end() ? found->second : nullptr;
  }

  // Since when it has had quota. nullopt if it never had any.
  [[nodiscard]] std::optional<Time> start_of(const Pod& pod) const {
    if (pod.gated || (!pod.enqueued && !pod.payment)) return std::nullopt;
    if (pod.payment) return pod.payment->since;
    if (const Workload* payer = of(pod); payer != nullptr && payer->admitted_at)
      return std::max(*payer->admitted_at, pod.created);
    return pod.started_at != Time() ? std::optional(pod.started_at) : std::nullopt;
  }

 private:
  std::unordered_map<std::string_view, const Workload*> by_key_;
};

// An engine that stops its run, or clears up after it, deletes pods too.
bool is_lost(const Run* run, const Pod& pod) {
  if (pod.gated || !pod.managed || run == nullptr) return false;
  if (pod.stop) return pod.stop->cause != Cause::kRunStopped;
  return (pod.eviction || pod.disruption) && !pod.ended() && !run->stopping && !run->ended;
}

// The engine's record lags behind the pods, and one that it has not seen start must not pass for one that is gone.
bool is_among_pods_started(const Run& run, const Pod& pod) {
  if (run.ended) return true;
  const NodeId id = run.find(pod.origin.path);
  return id != kNoNode && (run[id].progress > Progress::kPending || (run[id].retried && pod.ended()));
}

// What a new leader can no longer see.
bool has_gaps(const Snapshot& snapshot, const Payers& payers) {
  const Run& run = *snapshot.run;
  std::vector<const Pod*> started = snapshot.pods;
  std::erase_if(started, [](const Pod* pod) { return pod->gated || pod->origin.helper; });
  const auto left = std::ranges::count_if(started, [&](const Pod* pod) { return is_among_pods_started(run, *pod); });
  const auto has_lost_past = [&](const Pod* pod) {
    return pod->requeues.all > 0 || (pod->payment && !pod->is_seated() && payers.of(*pod) == nullptr);
  };
  const auto has_shrunk = [](const Workload* each) {
    return each->role == Workload::Role::kReservation && std::ranges::any_of(each->sets, &AdmittedSet::reclaimed);
  };
  // A member that has failed keeps its quota until its whole group has ended.
  const auto has_failed_in_group = [](const Pod* pod) {
    return pod->phase == Pod::Phase::kFailed && !pod->group.empty();
  };
  // No object shows a wait for a key or in a line, or a slot that has been given back.
  const bool may_have_had_more = run.status_offloaded || may_have_budgets(run, snapshot.site) || run.ledger.pause ||
                                 std::ranges::any_of(started, has_failed_in_group);
  return left < run.pods_started() ||
         ((!started.empty() || (run.hold != Hold::kOurs && run.noticed)) && may_have_had_more) ||
         (run.ended && run.status_offloaded) || !run.ledger.requeues.empty() ||
         std::ranges::any_of(snapshot.pods, has_lost_past) || std::ranges::any_of(snapshot.workloads, has_shrunk);
}

}  // namespace

std::vector<HeldSpan> spans_held(const Snapshot& snapshot, Time now) {
  const Payers payers(snapshot);
  std::vector<HeldSpan> spans;
  for (const Pod* pod : snapshot.pods) {
    if (const auto start = pod->payment && !pod->is_seated() ? std::nullopt : payers.start_of(*pod))
      spans.push_back({queue_of(*pod), pod->traits->shape.requests, {*start, pod->ended() ? pod->ended_at : now}});
  }
  for (const auto* workloads : {&snapshot.workloads, &snapshot.jobs}) {
    for (const Workload* each : *workloads) {
      if (!is_told_by_pods(*each) && each->admitted_at && has_quota(*each))
        spans.push_back({each->queue, without_flavors(each->held), {*each->admitted_at, now}});
    }
  }
  return spans;
}

RunAccount account_of(const Snapshot& snapshot) {
  const Run& run = *snapshot.run;
  const std::string& name = run.generate_name.empty() ? run.ref.name : run.generate_name;
  return {run.origins.empty() ? name : run.origins.front(), run.submitter,
          step_policy(run, kRoot, nullptr, snapshot.site).queue};
}

bool Meter::is_wanted(const Snapshot& snapshot) {
  const Run* run = snapshot.run;
  if (run == nullptr || !snapshot.site.is_on_for(run)) return false;
  return !run->ended || (run->stamped && !is_final(run->receipt) && !run->deleting);
}

Meter::Meter(const Snapshot& snapshot, Time now, Time watched_since)
    : account_(account_of(snapshot)), earlier_(read_receipt(snapshot.run->receipt)), last_(now) {
  // A run that is retried adds to its receipt.
  if (earlier_) {
    receipt_ = *earlier_;
    // The last leader has taken with it what it saw of this attempt.
    receipt_.partial |= std::exchange(receipt_.retried, false);
    return;
  }
  catch_up(snapshot, now);
  receipt_.partial |= snapshot.run->original.has_value();
  if (snapshot.run->submitted >= watched_since) return;
  receipt_.partial |= has_gaps(snapshot, Payers(snapshot));
  // The last leader has counted these.
  news_.clear();
}

void Meter::catch_up(const Snapshot& snapshot, Time now) {
  const Payers payers(snapshot);
  std::vector<std::pair<Time, Time>> waits;
  if (snapshot.run->hold == Hold::kOurs) waits.emplace_back(snapshot.run->submitted, now);
  for (const Pod* pod : snapshot.pods) {
    const auto start = payers.start_of(*pod);
    if (start || pod->waiting()) waits.emplace_back(pod->created, start.value_or(now));
    receipt_.requeues += pod->requeues.all;
  }
  for (const auto* workloads : {&snapshot.workloads, &snapshot.jobs}) {
    for (const Workload* each : *workloads) {
      if (is_told_by_pods(*each) || !each->admitted_at) continue;
      waits.emplace_back(each->created, *each->admitted_at);
      receipt_.partial |= each->finished;
      charge(each->queue, {});
    }
  }
  for (const auto& [queue, amounts, time] : spans_held(snapshot, now)) {
    Cost cost;
    add(cost.held, amounts, time.second - time.first);
    charge(queue, cost);
  }
  receipt_.waited = length_of_union(std::move(waits));
}

void Meter::charge(const std::string& queue, const Cost& cost) {
  receipt_.costs[queue] += cost;
  news_[queue] += cost;
}

Meter::HeldQuota& Meter::holding_in(const std::string& queue) {
  const auto known = std::ranges::find(holdings_, queue, &HeldQuota::queue);
  return known != holdings_.end() ? *known : holdings_.emplace_back(HeldQuota{queue});
}

void Meter::pass_to(Time now) {
  const Duration passed = std::max(Duration(0), now - std::exchange(last_, now));
  if (waits_) receipt_.waited += passed;
  for (const auto& [queue, held, lost] : holdings_) {
    Cost cost;
    add(cost.held, held, passed);
    add(cost.lost, lost, passed);
    charge(queue, cost);
  }
}

void Meter::observe(const Snapshot& snapshot, Time now) {
  pass_to(now);
  holdings_.clear();
  // Step by step, nothing would be held between two steps.
  std::unordered_set<std::string_view> seats_in_use;
  for (const Pod* pod : snapshot.pods) {
    if (pod->is_seated() && pod->occupying()) seats_in_use.insert(pod->payment->workload_uid);
  }
  for (const auto* workloads : {&snapshot.workloads, &snapshot.jobs}) {
    for (const Workload* each : *workloads) {
      const bool is_vacant = each->role == Workload::Role::kSeat && !seats_in_use.contains(each->uid);
      if (has_quota(*each) && !is_vacant) add(holding_in(each->queue).held, without_flavors(each->held));
    }
  }
  note_losses(snapshot, now);
}

void Meter::note_losses(const Snapshot& snapshot, Time now) {
  const std::vector<std::string> counted = std::exchange(lost_pods_, {});
  std::optional<Payers> payers;
  for (const Pod* pod : snapshot.pods) {
    const bool is_counted = std::ranges::binary_search(counted, pod->uid);
    if (!is_counted && !is_lost(snapshot.run, *pod)) continue;
    if (!payers) payers.emplace(snapshot);
    lost_pods_.push_back(pod->uid);
    const Workload* payer = payers->of(*pod);
    const std::string& queue = payer != nullptr ? payer->queue : queue_of(*pod);
    if (payer != nullptr && has_quota(*payer) && !pod->ended())
      add(holding_in(queue).lost, pod->traits->shape.requests);
    const auto start = is_counted ? std::nullopt : payers->start_of(*pod);
    if (!start) continue;
    Cost cost;
    add(cost.lost, pod->traits->shape.requests,
        (pod->ended() && pod->ended_at != Time() ? pod->ended_at : now) - *start);
    charge(queue, cost);
  }
  std::ranges::sort(lost_pods_);
}

std::optional<std::string> Meter::receipt_for(const Run& run) const {
  const bool is_due = run.ended ? !holds_quota() && !is_final(run.receipt) && !run.deleting : is_final(run.receipt);
  if (!is_due) return std::nullopt;
  Receipt receipt = receipt_;
  receipt.retried = !run.ended;
  if (receipt.costs.empty() && receipt.waited >= std::chrono::seconds(1)) receipt.costs[account_.queue];
  // Kubernetes gives a pod's start only to the second.
  for (auto& [queue, cost] : receipt.costs) {
    for (auto& [resource, lost] : cost.lost) lost = std::min(lost, cost.held[resource]);
  }
  return write_receipt(receipt);
}

std::map<std::string, Cost> Meter::take_news() { return std::exchange(news_, {}); }

}  // namespace gangway
