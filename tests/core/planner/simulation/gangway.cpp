// What Gangway does to objects: the webhook's decisions, and writes with the loop's preconditions.
#include <algorithm>

#include "core/claims/assign.h"
#include "core/claims/key_scopes.h"
#include "core/claims/maker.h"
#include "core/model/stored/names.h"
#include "core/planner/ending.h"
#include "core/planner/shortcuts.h"
#include "tests/core/planner/simulation/world.h"

namespace gangway::simulation {
namespace {

void tell(Pod& pod, const std::optional<Rank>& rank) {
  if (!rank) return;
  pod.own_traits().labels = {{"size", std::to_string(rank->size)}, {"rank", std::to_string(rank->index)}};
}

void enqueue(World& world, Pod& pod, const QueueEntry& entry) {
  pod.enqueued = pod.queue_finalizer = true;
  pod.group = entry.group;
  pod.group_size = entry.count;
  pod.queue_labels = entry.labels;
  pod.group_index = entry.index.value_or(-1);
  if (pod.group_index >= std::max(1, entry.count)) throw Violation(pod.name + " has an index that Kueue refuses");
  ++world.ever_joined[entry.group];
  pod.round = entry.round;
  tell(pod, entry.rank);
  ++world.seen[entry.count > 1 ? "gang" : "step"];
}

void ungate(World& world, Pod& pod, const StartMarks& marks) {
  pod.gated = false;
  pod.finalizer |= marks.finalizer;
  pod.requeues = marks.requeues;
  pod.ungated_at = marks.ungated_at;
  if (!marks.round.empty()) pod.round = marks.round;
  tell(pod, marks.rank);
  check_ungating(world, pod);
}

void write_spec(const NewWorkload& wanted, Workload& workload) {
  workload.queue = wanted.queue;
  workload.priority = wanted.priority.value;
  if (wanted.sets.empty()) return;
  workload.digest = wanted.digest();
  workload.sets.clear();
  for (const PodSet& set : wanted.sets) workload.sets.push_back({"set" + std::to_string(workload.sets.size()), set});
}

// Returns false where the API server would refuse.
class Writer {
 public:
  Writer(World& world, const RunRef& run, const std::string& version) : world_(world), run_(run), version_(version) {}

  bool operator()(const action::WriteRun& write) const {
    Run* run = world_.runs.find(run_.name);
    if (run == nullptr || ((write.ledger || write.held || write.stop) && run->version != version_)) return false;
    // Through the stored form, so that nothing is remembered that would not be in a cluster.
    if (write.ledger) run->ledger = read_ledger(write_ledger(*write.ledger, run_.uid), run_.uid);
    if (write.held) run->hold = *write.held ? Hold::kOurs : Hold::kNone;
    if (write.stop) run->hold = Hold::kNone;
    run->stopping |= write.stop.has_value();
    run->newcomer &= !write.heard;
    run->waiting = write.waiting.value_or(run->waiting);
    run->notices = write.notices.value_or(run->notices);
    world_.runs.publish(run_.name);
    return true;
  }

  bool operator()(const action::CreateWorkload& create) const {
    const NewWorkload& wanted = create.workload;
    if (world_.workloads.truth.contains(wanted.name)) return false;
    Workload& made = world_.workloads.truth[wanted.name] = {run_.ns,    wanted.name, world_.new_uid(), "",
                                                            world_.now, wanted.role, {run_.uid}};
    made.run = shared(run_);
    world_.run_of[wanted.name] = run_.name;
    write_spec(wanted, made);
    world_.save_workload(wanted.name);
    return true;
  }

  bool operator()(const action::DeleteWorkload& remove) const {
    return on_workload(remove.workload, [&](Workload&) { world_.workloads.truth.erase(remove.workload.name); });
  }

  bool operator()(const action::ChangeStatus& change) const {
    return on_workload(change.workload, [&](Workload& workload) {
      workload.finished |= change.change == StatusChange::kFinish;
      workload.pods_ready = change.change == StatusChange::kPodsReady;
      const bool withdraws = change.change == StatusChange::kWithdraw && workload.admitted();
      workload.withdrawn = withdraws || (workload.withdrawn && change.change != StatusChange::kReturn);
      if (!withdraws && (change.change != StatusChange::kRequeue || !workload.eviction)) return;
      for (AdmittedSet& set : workload.sets) set.set.count += withdraws ? std::exchange(set.reclaimed, 0) : 0;
      workload.reserved = false;
      workload.admitted_at.reset();
    });
  }

  bool operator()(const action::SetPriority& set) const {
    return on_workload(set.workload, [&](Workload& workload) { workload.priority = set.priority; });
  }

  bool operator()(const action::UpdateWorkload& update) const {
    return is_current(update.workload) && on_workload(update.workload, [&](Workload& workload) {
             if (workload.reserved) throw Violation(workload.name + " is changed while it has quota");
             write_spec(update.wanted, workload);
           });
  }

  bool operator()(const action::Reclaim& reclaim) const {
    return is_current(reclaim.workload) && on_workload(reclaim.workload, [&](Workload& workload) {
             ++world_.seen["reclaim"];
             for (AdmittedSet& set : workload.sets) {
               const int count = reclaim.pods.contains(set.name) ? reclaim.pods.at(set.name) : 0;
               if (count < set.reclaimed) throw Violation(workload.name + " takes back what it has given back");
               set.set.count -= count - set.reclaimed;
               set.reclaimed = count;
             }
           });
  }

  bool operator()(const action::Relabel& relabel) const {
    ++world_.seen["move"];
    return on_pod(relabel.pod, [&](Pod& pod) { pod.queue_labels = relabel.labels; });
  }

  bool operator()(const action::Enqueue& action) const {
    return on_pod(action.pod, [&](Pod& pod) { enqueue(world_, pod, action.entry); });
  }
  bool operator()(const action::Ungate& action) const {
    return on_pod(action.pod, [&](Pod& pod) { ungate(world_, pod, action.marks); });
  }

  bool operator()(const action::Exempt& exempt) const {
    return on_pod(exempt.pod, [&](Pod& pod) {
      pod.exempt = exempt.why;
      pod.queue_gated = false;
      ungate(world_, pod, exempt.marks);
    });
  }

  bool operator()(const action::Pay& pay) const {
    return on_pod(pay.pod, [&](Pod& pod) {
      pod.payment = std::make_shared<const Payment>(pay.payment);
      if (pod.is_seated())
        ++world_.seen[world_.used_seats.insert(pay.payment.workload_uid).second ? "seat" : "seat reused"];
      pod.group = pay.payment.group;
      pod.queue_gated = false;
      ungate(world_, pod, pay.marks);
    });
  }

  bool operator()(const action::Fail& fail) const {
    return on_pod(fail.pod, [&](Pod& pod) {
      pod.phase = Pod::Phase::kFailed;
      pod.stop = std::make_shared<const Stop>(Stop{Cause::kTimeLimit, fail.message});
    });
  }

  bool operator()(const action::StopPod& stop) const {
    using By = action::StopPod::By;
    return on_pod({stop.pod.name, stop.pod.uid, stop.by == By::kEngine ? "" : stop.pod.version}, [&](Pod& pod) {
      pod.stop = std::make_shared<const Stop>(stop.stop);
      pod.expiring = stop.by == By::kDeadline;
      pod.finalizer |= pod.expiring;
      if (stop.by != By::kDeletion) return;
      pod.finalizer = pod.terminating = true;
      pod.disruption = Eviction{Cause::kDeleted, "by Gangway"};
      pod.kill_at = pod.deleted_at + std::chrono::hours(1);
    });
  }

  bool operator()(const action::Skip& skip) const {
    ++world_.seen["skipped"];
    return on_pod(skip.pod, [](Pod& pod) { pod.phase = Pod::Phase::kSucceeded; });
  }

  bool operator()(const action::Explain& explain) const {
    return on_pod({explain.pod.name, explain.pod.uid, ""}, [&](Pod& pod) {
      pod.explanation = std::make_shared<const Explanation>(Explanation{explain.message, world_.now});
      if (explain.message.empty()) pod.explanation.reset();
    });
  }

  bool operator()(const action::Remove& action) const {
    return on_pod(action.pod, [&](Pod& pod) {
      pod.end_hidden &= !action.force;
      pod.finalizer = pod.queue_finalizer = false;
      pod.terminating = true;
    });
  }

  bool operator()(const action::RemoveFinalizers& removal) const {
    return on_pod({removal.pod.name, removal.pod.uid, ""}, [&](Pod& pod) {
      if (removal.gates) pod.gated = pod.queue_gated = false;
      pod.finalizer &= !removal.our_finalizer;
      pod.queue_finalizer &= !removal.queue_finalizer;
    });
  }

  bool operator()(const action::RecordEvent& event) const {
    if (event.reason == "CannotStart" && event.note.find("youngest in a circle") != std::string::npos)
      check_circle(world_, run_.name, event.note);
    return ++world_.seen[event.reason] > 0;
  }

  bool operator()(const action::Rehearse& /*rehearse*/) const { return true; }

  // Gang schedulers and waiting nodes are not simulated.
  template <class Other>
  bool operator()(const Other& /*action*/) const {
    throw Violation("an action that nothing asked for");
  }

 private:
  bool on_pod(const action::Target& target, const std::function<void(Pod&)>& change) const {
    Pod* pod = world_.pods.find(target.name);
    if (pod == nullptr || pod->uid != target.uid || (!target.version.empty() && pod->version != target.version))
      return false;
    change(*pod);
    world_.save(*pod);
    return true;
  }

  [[nodiscard]] bool is_current(const action::Target& target) const {
    const Workload* workload = world_.workloads.find(target.name);
    return workload != nullptr && workload->version == target.version;
  }

  bool on_workload(const action::Target& target, const std::function<void(Workload&)>& change) const {
    Workload* workload = world_.workloads.find(target.name);
    if (workload == nullptr || workload->uid != target.uid) return false;
    change(*workload);
    world_.save_workload(target.name);
    return true;
  }

  World& world_;
  const RunRef& run_;
  const std::string& version_;
};

const Run* cached_run(World& world, const std::string& name) {
  return world.runs.cache.contains(name) ? &world.runs.cache.at(name) : nullptr;
}

}  // namespace

bool carry_out(World& world, const RunRef& run, const std::string& version, const Action& action) {
  return std::visit(Writer(world, run, version), action);
}

void admit_run(World& world, const Script& script, Run& run) {
  Resources lent;
  if (!script.maker.empty()) {
    ++world.seen["child run"];
    const Run& parent = world.scripts.at(script.maker).run;
    Maker maker{.run_uid = parent.ref.uid, .step = parent[script.launcher].path};
    const Budgets budgets = find_budgets(parent, world.site());
    for (const Claim* claim : budgets_around(budgets, script.launcher)) {
      const auto& budget = std::get<Budget>(claim->demand);
      for (const auto& slot : budget.slots) maker.slots.try_emplace(slot.first, parent[budget.scope].path);
      add(lent, budget.slots);
    }
    run.maker = write_maker(maker);
  }
  const Budgets budgets = find_budgets(script.run, world.site(), lent);
  run.submitted = world.now;
  run.newcomer = has_run_key(script.run, budgets);
  if (run.newcomer || holds_whole_run(budgets)) run.hold = Hold::kOurs;
}

bool admit_pod(World& world, Pod& pod) {
  pod.managed = pod.gated = pod.queue_gated = true;
  const Run* run = cached_run(world, pod.origin.run->name);
  if (run == nullptr || run->ended) return true;
  if (must_make_way(*run, pod, world.now)) {
    ++world.seen["made way"];
    return false;
  }
  const Claim claim = claim_for(*run, pod, world.site());
  if (!std::holds_alternative<Members>(claim.demand) || !is_certain(*run, pod, claim, world.site())) return true;
  // The webhook's idea of the queue can be out of date.
  const auto waits = [](const auto& entry) { return !entry.second.reserved && entry.second.open(); };
  if (std::ranges::any_of(world.workloads.cache, waits) && !world.dice.one_in(10)) return true;
  const Workload* earlier = world.workloads.cache.contains(claim.id) ? &world.workloads.cache.at(claim.id) : nullptr;
  if (const auto entry = certain_entry(*run, pod, claim, earlier, world.queues)) {
    enqueue(world, pod, *entry);
    ++world.seen["enqueued at admission"];
  }
  return true;
}

void ungate_with_kueue(World& world, Pod& pod) {
  const Run* run = cached_run(world, pod.origin.run->name);
  const auto present = std::ranges::count_if(
      world.pods.cache, [&](const auto& entry) { return entry.second.group == pod.group && entry.second.present(); });
  // The hook fails open.
  if (run == nullptr || world.dice.one_in(4)) return;
  const Claim claim = claim_for(*run, pod, world.site());
  if (may_ungate(*run, pod, claim, workload_of(world.workloads.cache, pod), static_cast<int>(present)))
    ungate(world, pod, start_marks(*run, pod, claim.policy, world.now));
}

void report_end(World& world, Pod& pod, Pod::Phase phase) {
  Pod written = pod;
  written.phase = phase;
  written.origin.work = {phase == Pod::Phase::kSucceeded ? Work::State::kSucceeded : Work::State::kFailed};
  const Run* run = cached_run(world, pod.origin.run->name);
  const bool goes_on = run != nullptr && !run->ended;
  const Policy policy = goes_on ? claim_for(*run, pod, world.site()).policy : Policy();
  const Ending ending = decide_ending({pod, written, policy, goes_on});
  if (ending.kind == Ending::Kind::kAsWritten) {
    pod = std::move(written);
  } else {
    pod.phase = ending.kind == Ending::Kind::kSucceeded ? Pod::Phase::kSucceeded : Pod::Phase::kFailed;
    pod.end_hidden = ending.kind == Ending::Kind::kHidden;
    if (ending.stop) pod.stop = std::make_shared<const Stop>(*ending.stop);
  }
  pod.ended_at = world.now;
  if (pod.end_hidden) world.hidden.insert(pod.uid);
  world.save(pod);
}

}  // namespace gangway::simulation
