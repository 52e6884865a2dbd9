#include "tests/core/planner/simulation/leader.h"

#include <algorithm>

#include "core/claims/loans.h"
#include "core/claims/maker.h"

namespace gangway::simulation {

Leader::Leader(World& world) : world_(world) {
  world.runs.on_delivery = world.pods.on_delivery = std::bind_front(&Leader::notice_family_of, this);
  world.workloads.on_delivery = [this](const std::string& name) {
    count_usage(name);
    notice_family_of(name);
  };
  hand_over();
}

void Leader::hand_over() {
  // The old leader's last write may or may not have been stored.
  if (!requests_.empty() && world_.dice.one_in(2)) answer(requests_.front());
  requests_.clear();
  actions_.clear();
  coordinator_.emplace(world_.queues, usage_).start_over(now());
  world_.runs.deliver(SIZE_MAX);
  world_.pods.deliver(SIZE_MAX);
  world_.workloads.deliver(SIZE_MAX);
  for (const auto& entry : world_.scripts) notice(entry.first);
}

void Leader::notice(const std::string& run_name) {
  due_[run_name] = world_.now;
  coordinator_->expect(key_of(run_name), now());
}

void Leader::notice_family_of(const std::string& object) {
  const Script& script = world_.scripts.at(world_.run_of.at(object));
  for (const std::string& name : {script.run.ref.name, script.maker, script.child()}) {
    if (world_.scripts.contains(name)) notice(name);
  }
}

void Leader::count_usage(const std::string& workload) {
  const auto cached = world_.workloads.cache.find(workload);
  std::optional<Admission> admission;
  if (cached != world_.workloads.cache.end() && !cached->second.held.empty())
    admission = {world_.cluster_queue_of(cached->second), cached->second.priority, cached->second.held};
  std::optional<Rival> rival;
  if (cached != world_.workloads.cache.end() && cached->second.open() && !cached->second.reserved) {
    rival = {cached->second.ns + "/" + cached->second.queue, {}, cached->second.role == Workload::Role::kSeat};
    for (const auto& request : cached->second.total()) rival->resources.insert(request.first);
  }
  const std::string key = world_.scripts.at(world_.run_of.at(workload)).run.ref.ns + "/" + workload;
  usage_.put_rival(key, rival);
  if (rival) coordinator_->note_usage(world_.cluster_queue_of(cached->second));
  for (const std::string& queue : usage_.put(key, admission)) coordinator_->note_usage(queue);
}

Snapshot Leader::snapshot_of(const std::string& run_name) const {
  const auto run = world_.runs.cache.find(run_name);
  Snapshot snapshot{world_.site(), world_.queues, run != world_.runs.cache.end() ? &run->second : nullptr};
  snapshot.gone = snapshot.run == nullptr && !world_.runs.truth.contains(run_name);
  for (const auto& [name, pod] : world_.pods.cache) {
    if (pod.origin.run->name != run_name) continue;
    snapshot.pods.push_back(&pod);
    if (const Workload* own = pod.group.empty() ? workload_of(world_.workloads.cache, pod) : nullptr)
      snapshot.workloads.push_back(own);
  }
  for (const auto& [name, workload] : world_.workloads.cache) {
    if (tag_in(name) && world_.run_of.at(name) == run_name) snapshot.workloads.push_back(&workload);
  }
  return snapshot;
}

// As Cache::family_of, for families of two.
Family Leader::family_of(const Script& script) const {
  const bool has_child = world_.runs.cache.contains(script.child());
  Family family;
  if (!has_child && script.maker.empty()) return family;
  const Snapshot maker = snapshot_of(has_child ? script.run.ref.name : script.maker);
  const Snapshot child = snapshot_of(has_child ? script.child() : script.run.ref.name);
  if (child.run == nullptr) return family;
  const bool child_works = std::ranges::any_of(child.pods, [](const Pod* pod) { return may_use_budget(*pod); });
  if (has_child) {
    family.children = {{run_key(child.run->ref), child.run->ref.name, read_maker(child.run->maker).step,
                        !child.run->ended, child_works}};
  }
  for (const Workload* slot : maker.workloads) {
    const bool is_slot = slot->role == Workload::Role::kSlots && slot->reserved;
    const Resources loan = is_slot ? read_maker(child.run->maker).loan_from(*slot) : Resources();
    if (loan.empty()) continue;
    const auto stands_in = [&](const Workload* own) { return own->admitted() && fits(loan, own->total()); };
    std::vector<const Pod*> at_work;
    std::ranges::copy_if(child.pods, std::back_inserter(at_work), [](const Pod* pod) { return may_use_budget(*pod); });
    if (has_child && child_works &&
        (slot->admitted() || (std::ranges::none_of(child.workloads, stands_in) &&
                              any_is_under_loan(*child.run, child.site, at_work, loan))))
      family.borrowed.insert(slot->uid);
    if (!has_child && slot->admitted()) add(family.lent, loan);
    if (!has_child && slot->eviction) family.recalled.push_back(slot);
  }
  if (has_child || maker.run == nullptr) return family;
  family.add_maker(*maker.run, read_maker(child.run->maker));
  const auto holds_quota = [](const Pod* pod) { return (pod->enqueued || pod->payment) && pod->occupying(); };
  family.makers_hold_quota = !maker.run->ended && !maker.run->stopping && std::ranges::any_of(maker.pods, holds_quota);
  return family;
}

Plan Leader::plan_for(const std::string& run_name) {
  Snapshot snapshot = snapshot_of(run_name);
  snapshot.family = family_of(world_.scripts.at(run_name));
  snapshot.shared = coordinator_->view_of(key_of(run_name), snapshot.family.makers);
  Plan made = plan(snapshot, world_.now);
  if (snapshot.shared.knows_holders) check_reasons(snapshot, made);
  return made;
}

void Leader::move() {
  Effects effects = coordinator_->advance(world_.now, now());
  for (const auto& entry : world_.scripts) {
    if (!effects.wake.empty() && effects.wake.contains(key_of(entry.first))) notice(entry.first);
  }
  requests_.insert(requests_.end(), effects.requests.begin(), effects.requests.end());
  if (!requests_.empty() && world_.dice.one_in(3)) {
    if (auto answered = answer(requests_.front())) {
      coordinator_->answer(requests_.front(), std::move(*answered), now());
      requests_.pop_front();
    }
  } else if (!actions_.empty()) {
    do_next_action();
  } else if (world_.runs.has_caught_up() && world_.pods.has_caught_up() && world_.workloads.has_caught_up()) {
    plan_due_run();
  }
}

void Leader::plan_due_run() {
  std::vector<std::string> due;
  for (const auto& [name, at] : due_) {
    if (at <= world_.now) due.push_back(name);
  }
  if (due.empty()) return;
  const std::string& name = due.at(static_cast<std::size_t>(world_.dice.below(due.size())));
  due_.erase(name);
  const Snapshot snapshot = snapshot_of(name);
  if (snapshot.run == nullptr && !has_our_marks(snapshot))
    return coordinator_->note_missing(key_of(name), world_.now, now());
  if (snapshot.run == nullptr && !snapshot.gone) return coordinator_->pass_over(key_of(name));
  Plan made = plan_for(name);
  coordinator_->report(key_of(name), std::move(made.report), world_.now);
  if (made.wake) due_[name] = *made.wake;
  run_ = world_.scripts.at(name).run.ref;
  run_version_ = snapshot.run != nullptr ? snapshot.run->version : "";
  actions_.assign(made.actions.begin(), made.actions.end());
}

void Leader::do_next_action() {
  // Only the write to the run has its turn; the others race.
  const auto* write = std::get_if<action::WriteRun>(&actions_.front());
  const bool writes_run = write != nullptr;
  const bool others_depend_on_it = writes_run && write->ledger;
  const auto next = actions_.begin() + (writes_run ? 0 : world_.dice.below(actions_.size()));
  const Action action = *next;
  actions_.erase(next);
  if (!carry_out(world_, run_, run_version_, action)) {
    if (others_depend_on_it) actions_.clear();
    return notice(run_.name);
  }
  if (writes_run) {
    world_.runs.expect();
  } else if (action.index() >= Action(action::Enqueue()).index()) {
    world_.pods.expect();
  } else {
    world_.workloads.expect();
  }
}

std::optional<CoordinatorAnswer> Leader::answer(const CoordinatorRequest& request) {
  const CoordinatorAnswer lost{"the test has lost the answer"};
  if (const auto* write = std::get_if<request::WriteLease>(&request)) {
    CoordinatorAnswer written = write_lease(*write);
    return world_.stormy && world_.dice.one_in(10) ? lost : written;
  }
  if (world_.stormy && world_.dice.one_in(10)) return lost;
  if (const auto* search = std::get_if<request::FindRun>(&request))
    return CoordinatorAnswer{.is_gone = !world_.runs.truth.contains(search->name)};
  if (!std::holds_alternative<request::AwaitNewcomers>(request)) return CoordinatorAnswer{.leases = world_.leases};
  const auto is_unseen = [&](const auto& run) { return run.second.newcomer && !world_.runs.cache.contains(run.first); };
  return std::ranges::any_of(world_.runs.truth, is_unseen) ? std::nullopt : std::optional(CoordinatorAnswer());
}

CoordinatorAnswer Leader::write_lease(const request::WriteLease& request) {
  const auto stored = world_.leases.find(request.key);
  if (request.change.version != (stored != world_.leases.end() ? stored->second.version : "")) return {"conflict"};
  ++world_.seen["Lease written"];
  world_.leases.erase(request.key);
  if (request.change.record) world_.leases[request.key] = {*request.change.record, world_.new_uid()};
  return {.leases = world_.leases};
}

}  // namespace gangway::simulation
