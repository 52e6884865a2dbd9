// Kueue's plain-pod integration, the kubelet, the garbage collector, and whatever goes wrong.
#include <algorithm>

#include "tests/core/planner/simulation/world.h"

namespace gangway::simulation {
namespace {

using Pods = std::vector<Pod*>;

template <class Map>
typename Map::mapped_type* pick(World& world, Map& map) {
  return map.empty() ? nullptr : &std::next(map.begin(), world.dice.below(map.size()))->second;
}

std::string workload_name(const Pod& pod) { return pod.group.empty() ? "pod-" + pod.uid : pod.group; }

Pods members_of(World& world, const std::string& name) {
  return world.pods_where([&](const Pod& pod) { return pod.enqueued && workload_name(pod) == name; });
}

void admit(World& world, Workload& workload) {
  if (workload.reserved || workload.withdrawn || !workload.open()) return;
  if (workload.eviction && workload.eviction->cause == Cause::kDeactivated) return;
  Resources used = workload.total();
  for (const auto& [name, other] : world.workloads.truth) {
    if (!other.held.empty() && world.cluster_queue_of(other) == world.cluster_queue_of(workload))
      add(used, other.total());
  }
  if (!fits(used, world.quota)) {
    if (std::exchange(workload.pending, "insufficient unused quota").empty()) world.save_workload(workload.name);
    return;
  }
  workload.pending.clear();
  workload.reserved = true;
  workload.admitted_at = world.now;
  workload.eviction.reset();
  world.save_workload(workload.name);
}

void stop_evicted(World& world, Workload& workload, const Pods& members) {
  for (Pod* pod : members) {
    if (!pod->live() || pod->queue_gated) continue;
    pod->eviction = workload.eviction;
    // The hook on a pod's status fails open.
    pod->finalizer |= !world.dice.one_in(5);
    return world.delete_pod(*pod);
  }
  if (!workload.reserved || std::ranges::any_of(members, &Pod::occupying)) return;
  workload.reserved = false;
  workload.admitted_at.reset();
  world.save_workload(workload.name);
}

// Makes or refits the Workload. False while there is none that matches the pods.
bool compose(World& world, const Pod& pod, const Pods& members) {
  const std::string name = workload_name(pod);
  const int count = std::max(pod.group_size, 1);
  const auto active = std::ranges::count_if(members, [](const Pod* each) {
    return (each->phase != Pod::Phase::kFailed || each->end_hidden) && (each->on_node || !each->terminating);
  });
  Workload* workload = world.workloads.find(name);
  if (active > count && (workload == nullptr || workload->open()))
    throw Violation("Kueue would delete pods beyond the count of " + name);
  // Kueue does nothing for a group whose pods name different queues.
  const auto is_elsewhere = [&](const Pod* each) {
    return each->phase != Pod::Phase::kFailed && each->queue_labels.queue != pod.queue_labels.queue;
  };
  const bool agree = std::ranges::none_of(members, is_elsewhere);
  if (workload != nullptr && workload->sets.front().name == pod.role) {
    if (!agree || workload->reserved || workload->queue == pod.queue_labels.queue) return true;
    workload->queue = pod.queue_labels.queue;
    world.save_workload(name);
    return false;
  }
  if (!agree) return false;
  if (active < count) return false;
  if (workload == nullptr) {
    workload = &(world.workloads.truth[name] = {
                     .ns = pod.origin.run->ns, .name = name, .uid = world.new_uid(), .created = world.now});
    world.run_of[name] = pod.origin.run->name;
  }
  workload->queue = pod.queue_labels.queue;
  workload->sets = {{pod.role, {pod.traits->shape, count}}};
  world.save_workload(name);
  return false;
}

void reconcile(World& world, Pod& pod) {
  const std::string name = workload_name(pod);
  if (pod.group.empty() && pod.terminating) {
    pod.queue_finalizer = false;
    return world.save(pod);
  }
  const Pods members = members_of(world, name);
  if (!compose(world, pod, members)) return;
  Workload& workload = world.workloads.truth.at(name);
  const auto succeeded = std::ranges::count(members, Pod::Phase::kSucceeded, &Pod::phase);
  if (std::ranges::count(workload.owner_uids, pod.uid) == 0) {
    workload.owner_uids.push_back(pod.uid);
    world.save_workload(name);
  } else if (workload.finished) {
    if (std::exchange(pod.queue_finalizer, false)) world.save(pod);
  } else if (pod.group.empty() ? pod.ended() : succeeded == pod.group_size) {
    workload.finished = true;
    world.save_workload(name);
  } else if (workload.eviction) {
    stop_evicted(world, workload, members);
  } else if (workload.admitted() && std::exchange(pod.queue_gated, false)) {
    ungate_with_kueue(world, pod);
    world.save(pod);
  }
}

void evict(World& world, Workload& workload, Cause cause) {
  if (!workload.open() || (cause != Cause::kDeactivated && !workload.admitted())) return;
  workload.eviction = Eviction{cause, "by the test"};
  ++world.seen["eviction"];
  world.save_workload(workload.name);
}

// A daemon runs until it is shut down, and a launcher until its child has ended.
bool is_done(World& world, const Pod& pod) {
  const Script& script = world.scripts.at(pod.origin.run->name);
  const NodeId step = script.run.find(pod.origin.path);
  if (script.run[step].spec->daemon) return world.shut_down.contains(pod.uid);
  if (!script.run[step].spec->launcher) return world.dice.one_in(4);
  if (!world.scripts.contains(script.child())) submit_run(world, script.child(), &script, step);
  const Run* child = world.runs.find(script.child());
  return child == nullptr || child->ended;
}

}  // namespace

const Workload* workload_of(const std::map<std::string, Workload>& workloads, const Pod& pod) {
  const auto found = workloads.find(workload_name(pod));
  return found == workloads.end() ? nullptr : &found->second;
}

void move_kueue(World& world) {
  const Pods enqueued =
      world.pods_where([](const Pod& pod) { return pod.enqueued && (pod.queue_finalizer || !pod.ended()); });
  if (!enqueued.empty()) reconcile(world, *enqueued.at(static_cast<std::size_t>(world.dice.below(enqueued.size()))));
  // Among many that have finished, the one that waits could go unseen for minutes.
  std::vector<Workload*> open;
  for (auto& [name, workload] : world.workloads.truth) {
    if (!workload.finished) open.push_back(&workload);
  }
  if (!open.empty()) admit(world, *open.at(static_cast<std::size_t>(world.dice.below(open.size()))));
}

void move_kubelet(World& world) {
  const Pods found = world.pods_where([](const Pod& pod) {
    return !pod.ended() && (pod.on_node || (!pod.gated && !pod.queue_gated && !pod.terminating));
  });
  if (found.empty()) return;
  Pod& pod = *found.at(static_cast<std::size_t>(world.dice.below(found.size())));
  if (!pod.on_node) {
    pod.on_node = pod.started = true;
    pod.phase = Pod::Phase::kRunning;
    world.save(pod);
  } else if (pod.terminating || pod.expiring) {
    world.cut_short.insert(pod.uid);
    // Half of all steps save their work on SIGTERM, and exit with 0.
    report_end(world, pod, world.dice.one_in(2) ? Pod::Phase::kSucceeded : Pod::Phase::kFailed);
  } else if (world.stormy && world.dice.one_in(40)) {
    report_end(world, pod, Pod::Phase::kFailed);
  } else if (is_done(world, pod)) {
    report_end(world, pod, Pod::Phase::kSucceeded);
  }
}

void collect_garbage(World& world) {
  std::set<std::string> owners;
  for (const auto& [name, run] : world.runs.truth) owners.insert(run.ref.uid);
  for (Pod* pod :
       world.pods_where([&](const Pod& each) { return !each.terminating && !owners.contains(each.origin.run->uid); }))
    world.delete_pod(*pod);
  for (const auto& [name, pod] : world.pods.truth) owners.insert(pod.uid);
  for (const auto& [name, workload] : world.workloads.truth) {
    if (std::ranges::any_of(workload.owner_uids, [&](const auto& uid) { return owners.contains(uid); })) continue;
    // Kueue's finalizer keeps a Workload for as long as a pod names it.
    if (!members_of(world, name).empty()) continue;
    const std::string gone = name;
    world.workloads.truth.erase(gone);
    return world.save_workload(gone);
  }
}

void disturb(World& world, const std::set<std::string>& allowed) {
  Run* run = pick(world, world.runs.truth);
  Pod* pod = pick(world, world.pods.truth);
  Workload* workload = pick(world, world.workloads.truth);
  const int roll = world.dice.below(33);
  const bool is_pause = roll == 22 || roll == 23 || (roll > 24 && roll < 30);
  if (!allowed.contains(kDisturbances.at(roll < 12 ? 0 : roll < 20 ? 1 : is_pause ? 2 : 3))) return;
  if (roll < 12 && workload != nullptr)
    evict(world, *workload, roll == 0 ? Cause::kDeactivated : roll == 1 ? Cause::kNotStarted : Cause::kPreempted);
  if (roll >= 12 && roll < 20 && pod != nullptr) world.delete_pod(*pod, roll < 16 ? Cause::kDrained : Cause::kDeleted);
  if (roll < 20 || run == nullptr) return;
  const std::string name = run->ref.name;
  if (roll == 20) run->stopping = true;
  if (roll == 21 && run->hold == Hold::kOurs) run->hold = Hold::kBypassed;
  if (roll == 22 || roll == 23) run->ledger.pause = Pause{"by the test", world.now, roll == 22};
  if (roll >= 30) run->settings.set(Key::kQueue, roll == 30 ? "default" : "other");
  if (roll > 24 && roll < 30) run->ledger.pause.reset();
  if (roll == 24) world.runs.truth.erase(name);
  world.runs.publish(name);
}

}  // namespace gangway::simulation
