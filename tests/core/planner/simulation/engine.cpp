// An engine that behaves as Argo does: it makes pods before it records them, counts gated pods towards its limit, makes
// a lost pod again if it never ran, and leaves gated pods behind when a run ends.
#include <fmt/format.h>

#include <algorithm>

#include "core/claims/budgets.h"
#include "tests/core/planner/simulation/world.h"
#include "tests/core/planner/test_engine.h"

namespace gangway::simulation {
namespace {

using Kind = Node::Kind;

class Author {
 public:
  Author(Dice& dice, Script& script) : dice_(dice), script_(script), run_(script.run) {}

  void write() {
    maybe(run_.settings, 2, Key::kAdmit, {"run", "reserve"});
    maybe(run_.settings, 5, Key::kSlots, {"{door: 1}", "{gate: 1}"});
    maybe(run_.settings, 4, Key::kKeepPlace, {"true"});
    maybe(run_.settings, 2, Key::kOnEviction, {"fail", "fail", "protect"});
    maybe(run_.settings, 3, Key::kOnMemberFailure, {"stop", "continue", "continue"});
    maybe(run_.settings, 4, Key::kMaxRequeues, {"0", "1"});
    maybe(run_.settings, 4, Key::kStartTimeout, {"20s"});
    if (dice_.one_in(5)) run_.parallelism = 2 + dice_.below(3);
    script_.retries = dice_.below(3);
    add_graph(kRoot, "/", 0);
  }

 private:
  void maybe(Settings& settings, std::size_t one_in, Key key, const std::vector<std::string>& values) {
    if (dice_.one_in(one_in)) settings.set(key, values.at(static_cast<std::size_t>(dice_.below(values.size()))));
  }

  std::shared_ptr<const Template> new_template(const std::string& gang, bool makes_pod) {
    Template spec{.name = "template"};
    if (makes_pod) spec.shape.requests = {{"cpu", kOne}};
    if (!gang.empty()) spec.settings.set(Key::kGang, gang);
    if (gang == "true") maybe(spec.settings, 3, Key::kGangMin, {"2"});
    if (gang == "true") maybe(spec.settings, 2, Key::kGangRest, {"skip"});
    maybe(spec.settings, 8, Key::kSlots, {"{door: 1}", "{gate: 1}"});
    if (!makes_pod) maybe(spec.settings, 6, Key::kAdmit, {"reserve"});
    return std::make_shared<const Template>(spec);
  }

  NodeId add_step(NodeId parent, const std::string& path, const std::shared_ptr<const Template>& spec,
                  bool conditional) {
    const NodeId id =
        run_.add(parent, {.kind = Kind::kStep, .conditional = conditional, .path = path, .name = "step", .spec = spec});
    if (conditional && dice_.one_in(3)) script_.skipped.insert(id);
    return id;
  }

  // A loop over a step, or over a graph of a plain step and then that step.
  NodeId add_loop(NodeId parent, const std::string& path, const std::string& gang, bool nested) {
    const NodeId loop = run_.add(parent, {.kind = Kind::kLoop, .path = path, .name = "loop"});
    if (dice_.one_in(3)) script_.late_loops.insert(loop);
    const auto work = new_template(gang, true);
    const auto prepare = new_template("", true);
    const auto body = new_template("", false);
    const bool conditional = dice_.one_in(4);
    for (int index = 0, count = 1 + dice_.below(4); index < count; ++index) {
      const auto item = fmt::format("{}({})", path, index);
      if (!nested) {
        add_step(loop, item, work, conditional);
        continue;
      }
      const NodeId graph = run_.add(loop, {.kind = Kind::kGraph, .path = item, .name = "body", .spec = body});
      const NodeId first = add_step(graph, item + ".prepare", prepare, false);
      const NodeId second = add_step(graph, item + ".work", work, conditional);
      run_[second].after = {first};
    }
    return loop;
  }

  NodeId add_graph(NodeId parent, const std::string& path, int depth) {
    const NodeId graph =
        run_.add(parent, {.kind = Kind::kGraph, .path = path, .name = "graph", .spec = new_template("", false)});
    std::vector<NodeId> previous;
    for (int group = 0, groups = 1 + dice_.below(3); group < groups; ++group) {
      const auto stem = fmt::format("{}[{}].", path, group);
      std::vector<NodeId> layer;
      const int shape = dice_.below(depth == 0 ? 7 : 6);
      if (shape == 0) layer = {add_step(graph, stem + "one", new_template("", true), false)};
      if (shape >= 1 && shape <= 4) layer = {add_loop(graph, stem + "loop", shape == 1 ? "" : "true", shape == 4)};
      if (shape == 5)
        layer = {add_step(graph, stem + "lead", new_template("layer", true), false),
                 add_loop(graph, stem + "loop", "layer", false)};
      if (shape == 6) layer = {add_graph(graph, stem + "inner", depth + 1)};
      for (const NodeId id : layer) {
        run_[id].layer = stem;
        run_[id].after = previous;
      }
      previous = layer;
    }
    return graph;
  }

  Dice& dice_;
  Script& script_;
  Run& run_;
};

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
  fresh.waiting = stored.waiting;
  fresh.hold = stored.hold;
  fresh.stopping = stored.stopping;
  fresh.ready = script.run.ready;
  fresh.ended = script.run.ended;
  fresh.closed = script.run.closed;
  copy_node(script, 1, kRoot, fresh, false);
  fresh.seal();
  if (fresh.ended) fresh.forget_steps();
  stored = std::move(fresh);
  world.runs.publish(script.run.ref.name);
}

class Pass {
 public:
  Pass(World& world, Script& script)
      : world_(world), script_(script), run_(script.run), stored_(world.runs.truth.at(run_.ref.name)) {}

  bool make() {
    changed_ = !std::exchange(run_.ready, true);
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      if (run_[id].kind == Kind::kStep) assess(id);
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

  void set(NodeId id, Progress progress) { changed_ |= std::exchange(run_[id].progress, progress) != progress; }

  void assess(NodeId id) {
    Node& node = run_[id];
    if (node.instance != instance(id) || has_ended(node.progress)) return;
    Pod* pod = world_.pods.find(node.instance);
    if (stored_.stopping) {
      if (pod != nullptr && pod->live())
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
    node.instance = instance(id);
    node.progress = Progress::kPending;
    changed_ = true;
    Pod pod{.name = node.instance,
            .uid = world_.new_uid(),
            .created = std::chrono::floor<std::chrono::seconds>(world_.now),
            .origin = {shared(run_.ref), node.path, node.instance, script_.attempts[id] == 0},
            .shape = node.spec->shape,
            .role = "role"};
    script_.last_pod[id] = pod.uid;
    pod.origin.engine = &testing::kPlainEngine;
    admit_pod(world_, pod);
    world_.save(world_.pods.truth[node.instance] = std::move(pod));
  }

  void walk(NodeId id) {
    if (has_ended(run_[id].progress)) return;
    if (run_[id].kind == Kind::kStep) return start(id);
    set(id, Progress::kRunning);
    bool failed = false;
    bool busy = false;
    for (const NodeId child : run_[id].children) {
      const auto is_through = [&](NodeId earlier) {
        return has_ended(run_[earlier].progress) && run_[earlier].progress != Progress::kFailed;
      };
      if (!std::ranges::all_of(run_[child].after, is_through)) continue;
      walk(child);
      failed |= run_[child].progress == Progress::kFailed;
      busy |= !has_ended(run_[child].progress);
    }
    if (!busy) set(id, failed ? Progress::kFailed : Progress::kSucceeded);
  }

  World& world_;
  Script& script_;
  Run& run_;
  const Run& stored_;
  bool changed_ = false;
};

}  // namespace

void submit_random_run(World& world) {
  const auto name = fmt::format("run{}", world.scripts.size());
  Script& script = world.scripts[name];
  script.run.ref = {"example.com/v1", "Run", "team", name, world.new_uid()};
  Author(world.dice, script).write();
  Run& stored = world.runs.truth[name];
  stored.ref = script.run.ref;
  stored.created = world.now;
  script.run.seal();
  if (holds_whole_run(find_budgets(script.run, world.site()))) stored.hold = Hold::kOurs;
  record(world, script);
}

void move_engine(World& world, const std::string& run_name) {
  Script& script = world.scripts.at(run_name);
  if (world.runs.truth.contains(run_name) && !script.run.ended && Pass(world, script).make()) record(world, script);
}

}  // namespace gangway::simulation
