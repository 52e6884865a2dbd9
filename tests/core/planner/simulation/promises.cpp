// The oracle: the promises, checked against what is really so and never against a cache. It reads the objects' fields
// and the generator's own script, and calls none of the planner's or the model's judgements.
#include <fmt/format.h>

#include <algorithm>

#include "core/model/stored/names.h"
#include "tests/core/planner/simulation/world.h"

namespace gangway::simulation {
namespace {

bool has_exited(const Pod& pod) { return pod.phase == Pod::Phase::kSucceeded || pod.phase == Pod::Phase::kFailed; }
bool is_gated(const Pod& pod) { return pod.gated && !pod.terminating && !has_exited(pod); }
// The scheduler may start it, and nobody has told it to stop.
bool may_run(const Pod& pod) { return !pod.gated && !pod.terminating && !pod.expiring && !has_exited(pod); }
bool has_containers(const Pod& pod) { return pod.on_node && !has_exited(pod); }

// Every pod of the simulation asks for one CPU.
Amount cpus_of(const Workload& workload) { return amount_of(workload.total(), "cpu"); }

std::string own_setting(const Node& node, Key key) {
  const Setting* setting = node.spec ? node.spec->settings.find(key) : nullptr;
  return setting != nullptr ? setting->value.value_or("") : "";
}

// The steps of the same gang that are not skipped, by rank. The generator gives a gang's steps one template, or one
// layer.
std::vector<NodeId> gang_of(const Script& script, NodeId step) {
  const Run& run = script.run;
  const auto gang = own_setting(run[step], Key::kGang);
  const auto layer_of = [&](NodeId id) { return run[run[id].layer.empty() ? run[id].parent : id].layer; };
  std::vector<NodeId> members;
  for (NodeId id = 1; id < run.size() && !gang.empty(); ++id) {
    if (run[id].kind != Node::Kind::kStep || script.skipped.contains(id)) continue;
    if (gang == "layer" ? layer_of(id) == layer_of(step) : run[id].spec == run[step].spec) members.push_back(id);
  }
  return members;
}

bool asks_for_slot(const Run& run, NodeId step, std::string_view slot) {
  const Setting* own = run.settings.find(Key::kSlots);
  const Setting* admit = run.settings.find(Key::kAdmit);
  if (slot == mark::kRunSlot) return admit != nullptr && admit->value == "run";
  bool asks = own != nullptr && own->value == fmt::format("{{{}: 1}}", slot);
  for (NodeId id = step; id != kRoot; id = run[id].parent)
    asks |= own_setting(run[id], Key::kSlots) == fmt::format("{{{}: 1}}", slot);
  return asks;
}

// The step's run, if the step is inside a scope that asks for this slot. A child counts as its maker, if that asks too.
std::string slot_user(const World& world, const Script& script, NodeId step, std::string_view slot) {
  if (!asks_for_slot(script.run, step, slot)) return "";
  const bool borrows =
      !script.maker.empty() && asks_for_slot(world.scripts.at(script.maker).run, script.launcher, slot);
  return borrows ? script.maker : script.run.ref.name;
}

// The scope in which the step works under its run's key, or else under a template's. Empty if there is none.
std::string key_user(const World& world, const Script& script, NodeId step, bool of_run) {
  const Run& run = script.run;
  std::string user = of_run && run.settings.find(Key::kConcurrencyKey) != nullptr ? run.ref.name : "";
  for (NodeId id = step; id != kRoot && !of_run; id = run[id].parent) {
    // The items of a loop can share a key for the sake of their gang, so a loop counts once.
    if (!own_setting(run[id], Key::kConcurrencyKey).empty())
      user = run.ref.name + run[id].path.substr(0, run[id].path.find('('));
  }
  if (user.empty() || script.maker.empty()) return user;
  const std::string maker = key_user(world, world.scripts.at(script.maker), script.launcher, of_run);
  return maker.empty() ? user : maker;
}

// All are told one size, and each a rank of its own below that, which never changes.
void check_elastic_member(Script& script, NodeId step, const std::vector<NodeId>& gang, const Pod& pod) {
  const Labels& told = pod.traits->labels;
  if (told.empty()) throw Violation(pod.name + " is told no rank");
  const auto& size = told.front().second;
  const auto& rank = told.back().second;
  if (script.told.try_emplace(step, told).first->second != told)
    throw Violation(pod.name + " is told another rank or size than before");
  if (std::stoi(rank) >= std::stoi(size) || std::stoul(size) < std::min<std::size_t>(2, gang.size()))
    throw Violation(fmt::format("{} is rank {} of {}", pod.name, rank, size));
  for (const NodeId other : gang) {
    if (other == step || !script.told.contains(other)) continue;
    if (script.told.at(other).front().second != size || script.told.at(other).back().second == rank)
      throw Violation(pod.name + " disagrees with another member on rank or size");
  }
}

const Workload* payer_of(World& world, const Pod& pod) {
  if (!pod.payment) return workload_of(world.workloads.truth, pod);
  const auto found = std::ranges::find(world.workloads.truth, pod.payment->workload_uid,
                                       [](const auto& entry) { return entry.second.uid; });
  return found == world.workloads.truth.end() ? nullptr : &found->second;
}

// The admitted seats that have that many steps, by name.
std::vector<std::string> seats_with(const World& world, const std::function<bool(std::ptrdiff_t)>& count) {
  std::vector<std::string> names;
  for (const auto& [name, seat] : world.workloads.truth) {
    const auto is_on_it = [&uid = seat.uid](const auto& entry) {
      const Pod& pod = entry.second;
      return pod.payment && pod.payment->workload_uid == uid && (may_run(pod) || has_containers(pod));
    };
    if (seat.role == Workload::Role::kSeat && seat.reserved && count(std::ranges::count_if(world.pods.truth, is_on_it)))
      names.push_back(name);
  }
  return names;
}

}  // namespace

void check_ungating(World& world, const Pod& pod) {
  if (!world.runs.truth.contains(pod.origin.run->name) || pod.exempt) return;
  const Workload* payer = payer_of(world, pod);
  if (payer == nullptr || !payer->reserved || payer->finished) throw Violation("early start of " + pod.name);

  Script& script = world.scripts.at(pod.origin.run->name);
  const NodeId step = script.run.find(pod.origin.path);
  const auto gang = gang_of(script, step);
  if (gang.empty()) return;
  const bool partial = !own_setting(script.run[step], Key::kGangMin).empty();
  for (const NodeId member : std::span(gang).first(partial ? std::min<std::size_t>(2, gang.size()) : gang.size())) {
    if (!script.last_pod.contains(member))
      throw Violation(fmt::format("{} starts without {}", pod.name, script.run[member].path));
  }
  if (!pod.payment && !pod.group.empty()) {
    // A member that has been deleted since Kueue admitted the group does not count against it.
    const auto joined = world.ever_joined.at(pod.group);
    if (joined < pod.group_size)
      throw Violation(fmt::format("{} starts with {} of {}", pod.name, joined, pod.group_size));
  }
  if (partial && own_setting(script.run[step], Key::kGangRest) == "skip") check_elastic_member(script, step, gang, pod);
  if (!partial && (pod.traits->labels.empty() || pod.traits->labels.front().second != std::to_string(gang.size())))
    throw Violation(pod.name + " is told the wrong size");
}

void check_end_of_step(World& world, const std::string& pod_uid, Progress progress) {
  if (progress == Progress::kSucceeded && world.cut_short.contains(pod_uid))
    throw Violation("false success of " + pod_uid);
  if (world.hidden.contains(pod_uid)) throw Violation(pod_uid + " was to run again, and its step has ended");
}

void check_at_rest(World& world) {
  const auto empty = seats_with(world, [](auto steps) { return steps == 0; });
  if (!empty.empty()) throw Violation(empty.front() + " stands empty");
}

void check_always(World& world) {
  const auto crowded = seats_with(world, [](auto steps) { return steps > 1; });
  if (!crowded.empty()) throw Violation(crowded.front() + " seats two steps");
  std::map<const Workload*, Amount> spent;
  std::map<std::string, std::set<std::string>> slot_users;
  std::map<std::pair<std::string, bool>, std::string> key_users;
  for (const auto& [name, pod] : world.pods.truth) {
    const Run* run = world.runs.find(pod.origin.run->name);
    if (run == nullptr || pod.exempt || (!may_run(pod) && !has_containers(pod))) continue;
    const Script& script = world.scripts.at(run->ref.name);
    const NodeId step = script.run.find(pod.origin.path);
    for (const bool of_run : {true, false}) {
      const std::string user = key_user(world, script, step, of_run);
      const std::string& first = user.empty() ? user : key_users.try_emplace({run->ref.ns, of_run}, user).first->second;
      if (first != user) throw Violation(fmt::format("two work under one key: {} and {}", first, user));
    }
    for (const auto& [slot, amount] : world.quota) {
      if (auto user = slot_user(world, script, step, slot); !user.empty()) slot_users[slot].insert(std::move(user));
    }
    if (!may_run(pod)) continue;
    const Workload* payer = payer_of(world, pod);
    if (payer == nullptr || !payer->reserved || payer->finished) {
      const auto* state = payer == nullptr ? "is gone" : payer->finished ? "has finished" : "is not admitted";
      throw Violation(fmt::format("{} runs, and its {} {}", name, pod.payment ? "reservation" : "Workload", state));
    }
    spent[payer] += kOne;
  }
  for (const auto& [payer, cpus] : spent) {
    if (cpus > cpus_of(*payer)) throw Violation(payer->name + " pays for more than it holds");
  }
  for (const auto& [slot, users] : slot_users) {
    if (std::ssize(users) * kOne > world.quota.at(slot)) throw Violation("too many runs are using " + slot);
  }
}

// Keys, slots and reservations alone are taken in one order, so only these can close a circle.
void check_circle(World& world, const std::string& run_name, const std::string& circle) {
  ++world.seen["circle failed"];
  const auto may_close_circle = [&](const auto& entry) {
    const Script& script = entry.second;
    const auto has_lock = [](const Node& node) { return !node.held_locks.empty(); };
    return script.has_daemon || !script.maker.empty() || script.run.parallelism ||
           std::ranges::any_of(script.run.nodes, has_lock);
  };
  if (std::ranges::none_of(world.scripts, may_close_circle)) throw Violation(run_name + " is failed for no circle");
  for (const auto& [name, script] : world.scripts) {
    const auto holds = [&, &name = name](const char* what) {
      return circle.find(fmt::format("run {} holds the {}", name, what)) != std::string::npos;
    };
    const auto has_run = [](const Node& node) {
      return node.kind == Node::Kind::kStep && (node.progress > Progress::kPending || node.retried);
    };
    const bool could_give_way = (holds("slot") || holds("reservation") || holds("concurrency key")) &&
                                std::ranges::none_of(script.run.nodes, has_run);
    if (could_give_way && world.seen["GaveWay"] == 0)
      throw Violation(fmt::format("{} is failed before {} has given way", run_name, name));
  }
}

void check_reasons(const Snapshot& snapshot, const Plan& plan) {
  if (snapshot.run == nullptr || !plan.actions.empty() || !plan.waits.empty()) return;
  for (const Pod* pod : snapshot.pods) {
    const auto admits_it = [&](const Workload* workload) {
      return workload->reserved && !workload->eviction &&
             (workload->name == pod->group || std::ranges::count(workload->owner_uids, pod->uid) > 0);
    };
    if (is_gated(*pod) && std::ranges::none_of(snapshot.workloads, admits_it))
      throw Violation(pod->name + " waits for no stated reason");
  }
  if (snapshot.run->hold == Hold::kOurs) throw Violation(snapshot.run->ref.name + " is held for no stated reason");
}

std::string find_leak(World& world) {
  for (const auto& [name, run] : world.runs.truth) {
    if (!run.ended) return name + " has not ended";
    if (!run.waiting.empty() || run.newcomer || run.hold != Hold::kNone) return name + " still has our marks";
  }
  for (const auto& [name, pod] : world.pods.truth) {
    std::string marks;
    for (const auto& [has, mark] : {std::pair(pod.gated, "our gate"),
                                    {pod.queue_gated, "Kueue's gate"},
                                    {pod.finalizer, "our finalizer"},
                                    {pod.queue_finalizer, "Kueue's finalizer"},
                                    {pod.terminating, "a deletion"}}) {
      if (has) marks += fmt::format("{}{}", marks.empty() ? "" : ", ", mark);
    }
    if (!marks.empty())
      return fmt::format("{} has {}, and still has {}", name, has_exited(pod) ? "exited" : "not exited", marks);
  }
  for (const auto& [name, workload] : world.workloads.truth) {
    if (!workload.finished) return name + " is not finished";
  }
  return world.leases.empty() ? "" : "a Lease is left";
}

}  // namespace gangway::simulation
