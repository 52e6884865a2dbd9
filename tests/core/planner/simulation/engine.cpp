// An engine that behaves as Argo does: it makes pods before it records them, counts gated pods towards its limit, makes
// a lost pod again if it never ran, takes a suspended run's mutex, and leaves gated pods behind when a run ends.
#include <fmt/format.h>

#include <algorithm>

#include "tests/core/planner/simulation/world.h"
#include "tests/core/planner/test_engine.h"

namespace gangway::simulation {
namespace {

// The tree as a reader of the run's status would see it: a late loop has only a stand-in until it starts.
void copy_node(const Script& script, NodeId id, NodeId parent, Run& into, bool stand_in) {
  const Node& original = script.run[id];
  Node node = original;
  node.children.clear();
  node.after.clear();
  node.stand_in = stand_in;
  if (stand_in) node.path.replace(node.path.rfind("(0)"), 3, "(*)");
  node.open = script.late_loops.contains(id) && node.progress == Progress::kNotStarted;
  for (const NodeId earlier : original.after) {
    const auto& siblings = script.run[original.parent].children;
    node.after.push_back(
        into[parent].children.at(static_cast<std::size_t>(std::ranges::find(siblings, earlier) - siblings.begin())));
  }
  const bool open = node.open;
  const NodeId copy = into.add(parent, std::move(node));
  for (const NodeId child : std::span(original.children).first(open ? 1 : original.children.size())) {
    copy_node(script, child, copy, into, stand_in || open);
  }
}

void record(World& world, const Script& script) {
  Run& stored = world.runs.truth.at(script.run.ref.name);
  Run fresh;
  fresh.ref = stored.ref;
  fresh.created = stored.created;
  fresh.settings = script.run.settings;
  fresh.parallelism = script.run.parallelism;
  fresh.ledger = stored.ledger;
  fresh.submitted = stored.submitted;
  fresh.newcomer = stored.newcomer;
  fresh.maker = stored.maker;
  fresh.waiting = stored.waiting;
  fresh.notices = stored.notices;
  fresh[kRoot].awaited_lock = script.run[kRoot].awaited_lock;
  fresh[kRoot].held_locks = script.run[kRoot].held_locks;
  fresh.hold = stored.hold;
  fresh.stopping = stored.stopping;
  fresh.ready = script.run.ready;
  fresh.ended = script.run.ended;
  fresh.can_be_retried = fresh.ended && script.run[1].progress == Progress::kFailed;
  fresh.submitter = script.run.submitter;
  fresh.urgency = script.run.urgency;
  fresh.closed = script.run.closed;
  copy_node(script, 1, kRoot, fresh, false);
  fresh.seal();
  if (fresh.ended) fresh.put_away();
  stored = std::move(fresh);
  world.runs.publish(script.run.ref.name);
}

class Pass {
 public:
  Pass(World& world, Script& script)
      : world_(world), script_(script), run_(script.run), stored_(world.runs.truth.at(run_.ref.name)) {}

  bool make() {
    if (!run_.ready && !script_.mutex.empty() && !stored_.stopping && !acquire(kRoot, script_.mutex)) return changed_;
    changed_ |= !std::exchange(run_.ready, true);
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      if (run_[id].kind == Node::Kind::kStep) assess(id);
    }
    if (stored_.hold == Hold::kOurs) return changed_;
    walk(1);
    run_.ended = has_ended(run_[1].progress);
    return changed_;
  }

 private:
  [[nodiscard]] std::string instance(NodeId id) {
    return fmt::format("{}-{}-{}", run_.ref.name, id, script_.attempts[id]);
  }

  void set(NodeId id, Progress progress) {
    changed_ |= std::exchange(run_[id].progress, progress) != progress;
    if (has_ended(progress)) run_[id].held_locks.clear();
  }

  [[nodiscard]] bool is_held(const std::pair<std::string, NodeId>& holder) const {
    const Run& run = world_.scripts.at(holder.first).run;
    return world_.runs.truth.contains(holder.first) && !run.ended && !run[holder.second].held_locks.empty();
  }

  bool acquire(NodeId id, const std::string& mutex) {
    Node& node = run_[id];
    if (!node.held_locks.empty()) return true;
    const auto [holder, is_new] = world_.mutexes.try_emplace(run_.ref.ns + "/" + mutex);
    if (!is_new && is_held(holder->second)) {
      changed_ |= !std::exchange(node.awaited_lock, Lock{mutex});
      ++world_.seen["mutex awaited"];
      return false;
    }
    holder->second = {run_.ref.name, id};
    node.awaited_lock.reset();
    node.held_locks = {mutex};
    changed_ = true;
    return true;
  }

  [[nodiscard]] bool is_daemon(NodeId id) const { return run_[id].spec && run_[id].spec->daemon; }

  void shut_down(NodeId daemon) {
    if (has_ended(run_[daemon].progress)) return;
    ++world_.seen["daemon shut down"];
    world_.shut_down.insert(script_.last_pod.at(daemon));
    run_.closed.insert(run_[daemon].instance);
    set(daemon, Progress::kSucceeded);
  }

  void assess(NodeId id) {
    Node& node = run_[id];
    if (node.instance != instance(id) || has_ended(node.progress)) return;
    Pod* pod = world_.pods.find(node.instance);
    if (stored_.stopping) {
      if (pod != nullptr && !pod->ended() && !pod->terminating)
        pod->on_node ? (pod->phase = Pod::Phase::kFailed, world_.save(*pod)) : world_.delete_pod(*pod);
      return end(id, Progress::kFailed, "stopped");
    }
    if (pod == nullptr) return node.progress == Progress::kRunning ? end(id, Progress::kFailed, "pod deleted") : void();
    if (pod->end_hidden) return set(id, Progress::kPending);
    if (pod->phase == Pod::Phase::kRunning) set(id, Progress::kRunning);
    if (pod->phase == Pod::Phase::kSucceeded) end(id, Progress::kSucceeded, "");
    // The simulation keeps a pod's status message where a real pod has the message that it was stopped with.
    if (pod->phase == Pod::Phase::kFailed) end(id, Progress::kFailed, pod->stop ? pod->stop->message : "");
  }

  void end(NodeId id, Progress progress, const std::string& message) {
    if (!stored_.stopping) check_end_of_step(world_, script_.last_pod.at(id), progress);
    run_.closed.insert(run_[id].instance);
    changed_ = true;
    if (progress == Progress::kFailed && script_.attempts[id] < script_.retries && !stored_.stopping) {
      ++script_.attempts[id];
      run_[id].retried = true;
      return set(id, Progress::kPending);
    }
    run_[id].message = message;
    set(id, progress);
  }

  [[nodiscard]] bool is_full() const {
    const auto counts = [&](const Node& node) {
      return !has_ended(node.progress) && !run_.closed.contains(node.instance) &&
             world_.pods.truth.contains(node.instance);
    };
    return run_.parallelism && std::ranges::count_if(run_.nodes, counts) >= *run_.parallelism;
  }

  void start(NodeId id) {
    if (stored_.stopping) return set(id, Progress::kFailed);
    // A pass can be cut short anywhere.
    if (world_.pods.truth.contains(instance(id)) || is_full() || world_.dice.one_in(4)) return;
    if (script_.skipped.contains(id)) return set(id, Progress::kSkipped);
    Node& node = run_[id];
    if (std::exchange(node.instance, instance(id)) != instance(id)) {
      node.wanted = world_.now;
      changed_ = true;
    }
    node.progress = Progress::kPending;
    Pod pod{.name = node.instance,
            .uid = world_.new_uid(),
            .created = std::chrono::floor<std::chrono::seconds>(world_.now),
            .origin = {shared(run_.ref), node.path, node.instance, script_.attempts[id] == 0},
            .traits = std::make_shared<const PodTraits>(PodTraits{.shape = node.spec->shape}),
            .role = "role"};
    pod.origin.engine = &testing::kPlainEngine;
    if (!admit_pod(world_, pod)) return;
    changed_ = true;
    script_.last_pod[id] = pod.uid;
    world_.run_of[pod.name] = run_.ref.name;
    world_.save(world_.pods.truth[node.instance] = std::move(pod));
  }

  void walk(NodeId id) {
    if (has_ended(run_[id].progress)) return;
    if (run_[id].kind == Node::Kind::kStep) return start(id);
    if (stored_.stopping) run_[id].awaited_lock.reset();
    if (run_[id].spec && !run_[id].spec->locks.empty() && !stored_.stopping &&
        !acquire(id, run_[id].spec->locks.front()))
      return set(id, Progress::kPending);
    set(id, Progress::kRunning);
    bool failed = false;
    bool busy = false;
    for (const NodeId child : run_[id].children) {
      const auto is_through = [&](NodeId earlier) {
        // Steps do not look back at a daemon that has once been up.
        if (is_daemon(earlier)) return script_.daemon_has_run;
        return has_ended(run_[earlier].progress) && run_[earlier].progress != Progress::kFailed;
      };
      if (run_[child].progress == Progress::kNotStarted && !std::ranges::all_of(run_[child].after, is_through))
        continue;
      walk(child);
      failed |= run_[child].progress == Progress::kFailed;
      script_.daemon_has_run |= is_daemon(child) && run_[child].progress == Progress::kRunning;
      busy |= !has_ended(run_[child].progress) && !(is_daemon(child) && script_.daemon_has_run);
    }
    if (busy) return;
    if (is_daemon(run_[id].children.front())) shut_down(run_[id].children.front());
    set(id, failed ? Progress::kFailed : Progress::kSucceeded);
  }

  World& world_;
  Script& script_;
  Run& run_;
  const Run& stored_;
  bool changed_ = false;
};

}  // namespace

void submit_run(World& world, const std::string& name, const Script* maker, NodeId launcher) {
  Script& script = world.scripts[name];
  const std::string ns =
      maker != nullptr ? maker->run.ref.ns : world.choices.one_of(name + " namespace", {"red", "red", "red", "blue"});
  script.run.ref = {"example.com/v1", "Run", ns, name, world.new_uid()};
  script.maker = maker != nullptr ? maker->run.ref.name : "";
  script.launcher = launcher;
  write_random_run(world, script);
  script.run.seal();
  world.run_of[name] = name;
  Run& stored = world.runs.truth[name];
  stored.ref = script.run.ref;
  stored.created = world.now;
  admit_run(world, script, stored);
  record(world, script);
}

void move_engine(World& world, const std::string& run_name) {
  Script& script = world.scripts.at(run_name);
  if (world.runs.truth.contains(run_name) && !script.run.ended && Pass(world, script).make()) record(world, script);
}

}  // namespace gangway::simulation
