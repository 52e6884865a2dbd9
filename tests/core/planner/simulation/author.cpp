// Writes random runs. None of them can deadlock in its engine alone, and only a hopeless one cannot end by itself.
#include <fmt/format.h>

#include "tests/core/planner/simulation/world.h"

namespace gangway::simulation {
namespace {

class Author {
 public:
  Author(World& world, Script& script) : world_(world), choices_(world.choices), script_(script), run_(script.run) {}

  void write() {
    maybe(run_.settings, "", 3, Key::kQueue, {"other"});
    maybe(run_.settings, "", 2, Key::kAdmit, {"run", "reserve"});
    maybe(run_.settings, "", 6, Key::kSlots, kSlots);
    maybe(run_.settings, "", 4, Key::kKeepPlace, {"true"});
    maybe(run_.settings, "", 2, Key::kOnEviction, {"fail", "fail", "protect"});
    maybe(run_.settings, "", 3, Key::kOnMemberFailure, {"stop", "continue", "continue"});
    maybe(run_.settings, "", 4, Key::kMaxRequeues, {"0", "1"});
    maybe(run_.settings, "", 4, Key::kStartTimeout, {"20s"});
    maybe_key(run_.settings, "", 4);
    queue_slots(run_.settings);
    if (const auto limit = choices_.maybe(label("", "parallelism"), 5, {"4", "3", "2"}); !limit.empty())
      run_.parallelism = std::stoi(limit);
    run_.submitter = choices_.maybe(label("", "submitter"), 2, {"one", "another"});
    run_.urgency = choices_.whether(label("", "is urgent"), 5) ? 1 : 0;
    script_.retries = choices_.number(label("", "retries"), 0, 2);
    if (may_lock() && choices_.whether(label("", "mutex"), 6)) script_.mutex = "mutex release";
    add_graph(kRoot, "/", true);
  }

 private:
  inline static const std::vector<std::string> kSlots{"{door: 1}", "{gate: 1}"};

  [[nodiscard]] std::string label(const std::string& path, std::string_view what) const {
    return fmt::format("{}{} {}", run_.ref.name, path, what);
  }

  // A child that waited for its maker's mutex would deadlock without Gangway.
  [[nodiscard]] bool may_lock() const { return script_.maker.empty() && !is_inside_mutex_; }

  void maybe(Settings& settings, const std::string& path, std::size_t one_in, Key key,
             const std::vector<std::string>& values) {
    const auto name = key_name(key).substr(key_name(key).find('/') + 1);
    if (auto value = choices_.maybe(label(path, name), one_in, values); !value.empty()) settings.set(key, value);
  }

  void maybe_key(Settings& settings, const std::string& path, std::size_t one_in) {
    maybe(settings, path, one_in, Key::kConcurrencyKey, {"deploy"});
    if (settings.find(Key::kConcurrencyKey) != nullptr)
      maybe(settings, path, 3, Key::kOnConflict, {"replace", "cancel", "skip"});
  }

  // Each slot exists once, in the first ClusterQueue.
  void queue_slots(Settings& settings) const {
    if (world_.queues.cluster.size() > 1 && (settings.find(Key::kSlots) != nullptr || &settings == &run_.settings))
      settings.set(Key::kSlotQueue, "slots");
  }

  Template new_template(const std::string& path, const std::string& gang, bool makes_pod) {
    Template spec{.name = "template"};
    if (makes_pod) spec.shape.requests = {{"cpu", kOne}};
    if (!gang.empty()) spec.settings.set(Key::kGang, gang);
    if (gang == "true") maybe(spec.settings, path, 3, Key::kGangMin, {"2"});
    if (gang == "true") maybe(spec.settings, path, 2, Key::kGangRest, {"skip"});
    maybe(spec.settings, path, 10, Key::kSlots, kSlots);
    if (!makes_pod) maybe(spec.settings, path, 8, Key::kAdmit, {"reserve"});
    if (gang.empty()) maybe_key(spec.settings, path, 14);
    queue_slots(spec.settings);
    return spec;
  }

  NodeId add_step(NodeId parent, const std::string& path, const std::shared_ptr<const Template>& spec,
                  bool conditional = false) {
    const NodeId id = run_.add(
        parent, {.kind = Node::Kind::kStep, .conditional = conditional, .path = path, .name = path, .spec = spec});
    if (conditional && choices_.whether(label(path, "is skipped"), 3)) script_.skipped.insert(id);
    return id;
  }

  NodeId add_step(NodeId parent, const std::string& path, Template spec) {
    return add_step(parent, path, std::make_shared<const Template>(std::move(spec)));
  }

  // A loop over a step, or over a graph of a plain step and then that step.
  NodeId add_loop(NodeId parent, const std::string& path, const std::string& gang, bool nested) {
    const NodeId loop = run_.add(parent, {.kind = Node::Kind::kLoop, .path = path, .name = path});
    if (choices_.whether(label(path, "is sized late"), 3)) script_.late_loops.insert(loop);
    const auto shared = [&](const char* part, const std::string& its_gang, bool makes_pod) {
      return std::make_shared<const Template>(new_template(path + part, its_gang, makes_pod));
    };
    const auto work = shared("", gang, true);
    const auto prepare = nested ? shared(".prepare", "", true) : nullptr;
    const auto body = nested ? shared(".body", "", false) : nullptr;
    const bool conditional = choices_.whether(label(path, "is conditional"), 4);
    const bool is_wide = gang.empty() && choices_.whether(label(path, "is wide"), 20);
    const int count = is_wide ? 5 * static_cast<int>(kCpus) : choices_.number(label(path, "items"), 1, 4);
    for (int index = 0; index < count; ++index) {
      const auto item = fmt::format("{}({})", path, index);
      if (!nested) {
        add_step(loop, item, work, conditional);
        continue;
      }
      const NodeId graph = run_.add(loop, {.kind = Node::Kind::kGraph, .path = item, .name = item, .spec = body});
      const NodeId first = add_step(graph, item + ".prepare", prepare);
      const NodeId second = add_step(graph, item + ".work", work, conditional);
      run_[second].after = {first};
    }
    return loop;
  }

  // The siblings that start together.
  std::vector<NodeId> add_layer(NodeId graph, const std::string& stem, bool is_main) {
    std::vector<std::string> shapes{"step", "loop", "gang", "gang", "gang of graphs", "layer gang"};
    if (is_main) shapes.insert(shapes.end(), {"graph", "two graphs"});
    if (is_main && script_.maker.empty() && !has_child_) shapes.emplace_back("child run");
    const std::string shape = choices_.one_of(label(stem.substr(0, stem.size() - 1), "is"), shapes);
    if (shape == "step") return {add_step(graph, stem + "one", new_template(stem + "one", "", true))};
    if (shape == "graph") return {add_graph(graph, stem + "inner", false)};
    if (shape == "two graphs") return {add_graph(graph, stem + "left", false), add_graph(graph, stem + "right", false)};
    if (shape == "child run") {
      has_child_ = true;
      return {add_step(graph, stem + "launch", {.name = "launch", .launcher = true, .runs_once = true})};
    }
    if (shape != "layer gang")
      return {add_loop(graph, stem + "loop", shape == "loop" ? "" : "true", shape == "gang of graphs")};
    const NodeId lead = add_step(graph, stem + "lead", new_template(stem + "lead", "layer", true));
    return {lead, add_loop(graph, stem + "loop", "layer", false)};
  }

  NodeId add_graph(NodeId parent, const std::string& path, bool is_main) {
    Template spec = new_template(path, "", false);
    const bool locks = may_lock() && choices_.whether(label(path, "mutex"), 6);
    if (locks) spec.locks = {"mutex stage"};
    const NodeId graph = run_.add(parent, {.kind = Node::Kind::kGraph,
                                           .path = path,
                                           .name = path,
                                           .spec = std::make_shared<const Template>(std::move(spec))});
    is_inside_mutex_ |= locks;
    std::vector<NodeId> previous;
    script_.has_daemon |= is_main && choices_.whether(label(path, "daemon"), 7);
    if (is_main && script_.has_daemon) {
      previous = {add_step(graph, "/daemon", {.name = "daemon", .shape = {{{"cpu", kOne}}}, .daemon = true})};
      run_[previous.front()].layer = "/daemon";
    }
    for (int index = 0, count = choices_.number(label(path, "layers"), 1, is_main ? 3 : 2); index < count; ++index) {
      const auto stem = fmt::format("{}[{}].", path, index);
      const std::vector<NodeId> layer = add_layer(graph, stem, is_main);
      for (const NodeId id : layer) {
        run_[id].layer = stem;
        run_[id].after = previous;
      }
      previous = layer;
    }
    is_inside_mutex_ &= !locks;
    return graph;
  }

  World& world_;
  Choices& choices_;
  Script& script_;
  Run& run_;
  bool is_inside_mutex_ = false;
  bool has_child_ = false;
};

}  // namespace

void write_random_run(World& world, Script& script) { Author(world, script).write(); }

}  // namespace gangway::simulation
