// The promises, checked against what is really so, never against a cache.
#include <fmt/core.h>

#include <algorithm>

#include "model/names.h"
#include "tests/planner/world.h"

namespace gangway::simulation {
namespace {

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

// The step's run, if the step is inside a scope that asks for this slot.
std::string slot_user(const Script& script, NodeId step, std::string_view slot) {
  const Run& run = script.run;
  const Setting* own = run.settings.find(Key::kSlots);
  const Setting* admit = run.settings.find(Key::kAdmit);
  if (slot == mark::kRunSlot) return admit != nullptr && admit->value == "run" ? run.ref.name : "";
  bool uses = own != nullptr && own->value == fmt::format("{{{}: 1}}", slot);
  for (NodeId id = step; id != kRoot; id = run[id].parent)
    uses |= own_setting(run[id], Key::kSlots) == fmt::format("{{{}: 1}}", slot);
  return uses ? run.ref.name : "";
}

const Workload* payer_of(World& world, const Pod& pod) {
  if (!pod.payment) return workload_of(world.workloads.truth, pod);
  const auto found = std::ranges::find(world.workloads.truth, pod.payment->workload_uid,
                                       [](const auto& entry) { return entry.second.uid; });
  return found == world.workloads.truth.end() ? nullptr : &found->second;
}

}  // namespace

void check_release(World& world, const Pod& pod) {
  if (!world.runs.truth.contains(pod.origin.run.name)) return;
  const Workload* payer = payer_of(world, pod);
  if (payer == nullptr || !payer->reserved || payer->finished) throw Violation("early start of " + pod.name);

  const Script& script = world.scripts.at(pod.origin.run.name);
  const NodeId step = script.run.find(pod.origin.path);
  const auto gang = gang_of(script, step);
  if (gang.empty()) return;
  const bool partial = !own_setting(script.run[step], Key::kGangMin).empty();
  for (const NodeId member : std::span(gang).first(partial ? std::min<std::size_t>(2, gang.size()) : gang.size())) {
    if (!script.has_had_a_pod.contains(member))
      throw Violation(fmt::format("{} starts without {}", pod.name, script.run[member].path));
  }
  if (!partial && pod.labels.at(0).second != std::to_string(gang.size()))
    throw Violation(pod.name + " is told the wrong size");
}

void check_always(World& world) {
  std::map<const Workload*, Resources> spent;
  std::map<std::string, std::set<std::string>> slot_users;
  for (const auto& [name, pod] : world.pods.truth) {
    const Run* run = world.runs.find(pod.origin.run.name);
    if (!pod.running() || run == nullptr) continue;
    const Workload* payer = payer_of(world, pod);
    if (payer == nullptr || !payer->reserved || payer->finished) {
      const auto* state = payer == nullptr ? "is gone" : payer->finished ? "has finished" : "is not admitted";
      throw Violation(fmt::format("{} runs, and its {} {}", name, pod.payment ? "reservation" : "Workload", state));
    }
    add(spent[payer], pod.shape.requests);
    const Script& script = world.scripts.at(run->ref.name);
    // A slot that is taken away is given back while a pod that Kueue has just admitted may still be let go.
    if (world.seen["eviction"] > 0 || world.seen["Paused"] > 0) continue;
    for (const auto& [slot, amount] : world.quota) {
      if (auto user = slot_user(script, script.run.find(pod.origin.path), slot); !user.empty())
        slot_users[slot].insert(std::move(user));
    }
  }
  for (const auto& [payer, resources] : spent) {
    Resources room;
    for (const auto& set : payer->sets) add(room, set.set.shape.requests, set.set.count);
    if (!fits(resources, room)) throw Violation(payer->name + " pays for more than it holds");
  }
  for (const auto& [slot, users] : slot_users) {
    if (std::ssize(users) * kOne > world.quota.at(slot)) throw Violation("too many runs are using " + slot);
  }
}

void check_reasons(const Snapshot& snapshot, const Plan& plan) {
  if (snapshot.run == nullptr || !plan.actions.empty() || !plan.waits.empty()) return;
  for (const Pod* pod : snapshot.pods) {
    const auto admits_it = [&](const Workload* workload) {
      return workload->admitted() &&
             (workload->name == pod->group || std::ranges::count(workload->owner_uids, pod->uid) > 0);
    };
    if (pod->waiting() && std::ranges::none_of(snapshot.workloads, admits_it))
      throw Violation(pod->name + " waits for no stated reason");
  }
  if (snapshot.run->hold == Hold::kOurs) throw Violation(snapshot.run->ref.name + " is held for no stated reason");
}

std::string find_leak(World& world) {
  for (const auto& [name, run] : world.runs.truth) {
    if (!run.ended) return fmt::format("{} has not ended: {}", name, run.waiting);
    if (!run.waiting.empty() || run.hold != Hold::kNone) return name + " still has our marks";
  }
  for (const auto& [name, pod] : world.pods.truth) {
    if (pod.gated || pod.queue_gated || pod.terminating || pod.finalizer || pod.queue_finalizer)
      return name + " is still held";
  }
  for (const auto& [name, workload] : world.workloads.truth) {
    if (!workload.finished) return name + " is not finished";
  }
  return "";
}

}  // namespace gangway::simulation
