#include "core/planner/funding/standoffs.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gangway::planner {
namespace {

// Every pod is gated for a moment, and that is no reason to give up a place.
constexpr Duration kStandoffAfter = std::chrono::seconds(10);

// Queues in one cohort lend each other quota.
std::string quota_behind(const View& view, const std::string& queue) {
  const Queues& queues = view.snapshot.queues;
  const ClusterQueue* behind = queues.behind(view.run.ref.ns, queue);
  if (behind == nullptr) return "";
  return behind->cohort.empty() ? queues.find_local(view.run.ref.ns, queue)->cluster_queue : "cohort " + behind->cohort;
}

// One share for each node that holds a lock.
std::vector<LockShare> find_queued_holders(const View& view) {
  const Run& run = view.run;
  std::vector<LockShare> shares;
  std::set<NodeId> seen;
  const auto note = [&](NodeId node, const Claim* claim, Time since) {
    if (run[node].held_locks.empty() || !seen.insert(node).second) return;
    while (view.lacks_budget(*claim)) claim = &view.budget(claim->after.value_or(""));
    const auto* budget = std::get_if<Budget>(&claim->demand);
    for (const std::string& lock : run[node].held_locks) {
      shares.push_back(
          {.kind = LockShare::Kind::kQueuedHolder,
           .lock = lock,
           .since = since,
           .who = (node == kRoot ? "" : fmt::format("step {} of ", run[node].name)) + "run " + run.ref.name,
           .slots = budget != nullptr ? budget->slots : Resources(),
           .quota = quota_behind(view, claim->policy.queue)});
    }
  };
  // A paused run waits for no quota.
  if (run.ledger.pause) return shares;
  for (const Claim& claim : view.claims) {
    for (const auto& [pod, at] : steps_of(claim)) {
      for (NodeId id = at.node; pod->waiting() && id != kNoNode; id = run[id].parent) note(id, &claim, pod->created);
    }
  }
  for (const Claim& claim : view.budgets.claims) {
    const Workload* workload = view.workload(claim.id);
    if (workload != nullptr && !workload->admitted()) note(kRoot, &claim, workload->created);
    // In a line, a budget has no Workload until its turn.
    if (workload == nullptr && budget_of(claim).scope == kRoot && run.ready && run.hold == Hold::kOurs &&
        view.snapshot.queues.with_line(run.ref.ns, claim.policy.queue) != nullptr)
      note(kRoot, &claim, run.created);
  }
  return shares;
}

class StandoffFinder {
 public:
  StandoffFinder(const View& view, const std::map<ClaimId, Users>& users)
      : view_(view), run_(view.run), users_(users) {}

  Standoffs find() {
    found_.decision.shares = find_queued_holders(view_);
    for (const auto* shares : {&std::as_const(found_.decision.shares), &view_.snapshot.shared.shares}) {
      for (const LockShare& share : *shares) {
        if (share.kind == LockShare::Kind::kQueuedHolder) holders_.emplace(share.lock, share);
      }
    }
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      // A budget of the whole run says for itself that the run waits for a lock.
      if (const auto& lock = run_[id].awaited_lock; lock && (id != kRoot || !holds_whole_run(view_.budgets)))
        wait_for_lock(id, *lock);
    }
    // With a share, the run is planned again when a holder's changes.
    for (const std::string& lock : awaited_with_budget_)
      found_.decision.shares.push_back({.kind = LockShare::Kind::kWaiter, .lock = lock});
    check_parallelism();
    return std::move(found_);
  }

 private:
  // Nothing under it will end by itself.
  [[nodiscard]] bool is_at_a_standstill(const Claim& budget) const {
    return std::ranges::all_of(users_.at(budget.id), [&](const User& user) {
      return user.step.at.node != kRoot && run_[user.step.at.node].spec->daemon && user.step.pod->running();
    });
  }

  template <class Test>
  [[nodiscard]] bool any_step(std::span<const NodeId> roots, const Test& test) const {
    return std::ranges::any_of(roots, [&](NodeId id) {
      return run_[id].kind == Node::Kind::kStep ? test(run_[id].progress) : any_step(run_[id].children, test);
    });
  }

  // A slot keeps others out of its whole scope, so it cannot be given back once a step there has run.
  [[nodiscard]] bool can_give_way(const Claim& claim) const {
    const Budget& budget = budget_of(claim);
    const auto has_run = [](Progress progress) {
      return progress > Progress::kPending && progress != Progress::kSkipped;
    };
    return users_.at(claim.id).empty() && (budget.is_reservation() || !any_step(budget.covers, has_run));
  }

  bool has_lasted(Time since) {
    if (view_.now < since + kStandoffAfter) found_.decision.wake_at(since + kStandoffAfter);
    return view_.now >= since + kStandoffAfter;
  }

  [[nodiscard]] bool stands_in_the_way(const Claim& budget, const LockShare& holder) const {
    const Resources& slots = budget_of(budget).slots;
    const auto is_held_here = [&](const auto& slot) { return slots.contains(slot.first); };
    return holder.quota == quota_behind(view_, view_.workload(budget.id)->queue) &&
           (slots.empty() ? holder.slots.empty() : std::ranges::any_of(holder.slots, is_held_here));
  }

  void wait_for_lock(NodeId node, const Lock& lock) {
    wait::ForLock why{lock.name};
    std::vector<const Claim*> held = budgets_around(view_.budgets, node);
    std::erase_if(held, [&](const Claim* budget) { return !view_.is_admitted(budget->id); });
    std::vector<const LockShare*> queued;
    if (!held.empty()) {
      awaited_with_budget_.insert(lock.name);
      for (auto [entry, last] = holders_.equal_range(lock.name); entry != last; ++entry) {
        if (has_lasted(entry->second.since)) queued.push_back(&entry->second);
      }
    }
    // While any holder runs, the wait ends by itself.
    if (std::ssize(queued) < lock.size) held.clear();
    for (const Claim* budget : held) {
      const auto rival =
          std::ranges::find_if(queued, [&](const LockShare* each) { return stands_in_the_way(*budget, *each); });
      if (why.standoff.empty()) why.holder = (rival != queued.end() ? *rival : queued.front())->who;
      if (rival == queued.end() || !is_at_a_standstill(*budget)) continue;
      if (can_give_way(*budget)) {
        give_way(*budget, fmt::format("{} has the lock {}, and waits to be admitted", (*rival)->who, lock.name));
      } else if (why.standoff.empty()) {
        why.standoff = budget->title;
      }
    }
    found_.decision +=
        Wait{std::move(why), node == kRoot ? std::string(kTheRun) : "step " + run_[node].name, "", run_.created};
  }

  void check_parallelism() {
    if (!run_.parallelism || view_.budgets.claims.empty()) return;
    Pods waiting;
    const Claim* waiter = nullptr;
    for (const Claim& claim : view_.claims) {
      const bool lacks_budget = view_.lacks_budget(claim) || (claim.paid_by && !view_.is_admitted(*claim.paid_by));
      for (const auto& [pod, at] : steps_of(claim)) {
        if (!pod->waiting() || !lacks_budget) continue;
        waiting.push_back(pod);
        waiter = &claim;
      }
    }
    if (waiter == nullptr || std::ssize(waiting) < *run_.parallelism ||
        !has_lasted(std::ranges::max(waiting, {}, &Pod::created)->created))
      return;
    const auto is_to_come = [](Progress progress) { return progress == Progress::kNotStarted; };
    for (const Claim& claim : view_.budgets.claims) {
      if (!view_.is_admitted(claim.id) || !is_at_a_standstill(claim) || !any_step(budget_of(claim).covers, is_to_come))
        continue;
      if (can_give_way(claim)) {
        give_way(claim, "pods that wait to be admitted fill the run's parallelism");
      } else {
        found_.decision += wait_of(view_, claim, wait::ParallelismFull{*run_.parallelism, waiter->title}, {});
        found_.decision.waits.back().since = first_created(waiting, view_.now);
      }
    }
  }

  void give_way(const Claim& budget, const std::string& because) {
    if (!found_.giving_way.insert(budget.id).second) return;
    const auto note = fmt::format("the {} is given back for now: {}", budget.title, because);
    found_.decision += action::RecordEvent{"GaveWay", note, false, view_.workload(budget.id)->uid};
  }

  const View& view_;
  const Run& run_;
  const std::map<ClaimId, Users>& users_;
  std::multimap<std::string, LockShare> holders_;
  std::set<std::string> awaited_with_budget_;
  Standoffs found_;
};

}  // namespace

Standoffs find_standoffs(const View& view, const std::map<ClaimId, Users>& users) {
  return view.run.ended ? Standoffs() : StandoffFinder(view, users).find();
}

}  // namespace gangway::planner
