#include "engines/tekton/expand.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engines/tekton/matrix.h"
#include "engines/tekton/names.h"
#include "engines/tekton/record.h"
#include "engines/tekton/task.h"

namespace gangway::tekton {
namespace {

// A matrix that would take the run past this is left open. Tekton's own limit is 256 combinations unless raised.
constexpr NodeId kMostNodes = 25'000;

std::set<std::string> dependencies(JsonView task) {
  std::set<std::string> names;
  for (const JsonView name : task["runAfter"].items()) names.insert(name.text());
  for (const JsonView user :
       {task["params"], task["matrix"], task["when"], task["taskSpec"]["steps"], task["taskSpec"]["sidecars"]}) {
    for (auto& name : producers_in(user.text())) names.insert(std::move(name));
  }
  return names;
}

// A custom task, or a pipeline within the pipeline, whose PipelineRun is a run of its own.
bool makes_no_pod(JsonView task) {
  const auto is_custom = [](JsonView type) { return !type["apiVersion"].str().empty() && !type["kind"].str().empty(); };
  return is_custom(task["taskRef"]) || is_custom(task["taskSpec"]) || task["pipelineRef"] || task["pipelineSpec"];
}

Progress loop_progress(const Run& run, const Node& loop) {
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(loop.children, [&](NodeId id) { return holds(run[id].progress); });
  };
  if (loop.children.empty() || any([](Progress each) { return each == Progress::kSkipped; })) return Progress::kSkipped;
  if (!any([](Progress each) { return each != Progress::kNotStarted; })) return Progress::kNotStarted;
  if (any([](Progress each) { return !has_ended(each); })) return Progress::kRunning;
  return any([](Progress each) { return each == Progress::kFailed; }) ? Progress::kFailed : Progress::kSucceeded;
}

// What the status and the TaskRuns say about one task.
struct Trace {
  TaskRuns task_runs;
  // The indexes of its childReferences, which are written only once all of its TaskRuns have been made.
  std::set<std::optional<int>> referenced;
  bool skipped = false;

  [[nodiscard]] bool started() const { return !task_runs.empty() || !referenced.empty(); }
  [[nodiscard]] bool is_single() const { return task_runs.contains(std::nullopt) || referenced.contains(std::nullopt); }
  [[nodiscard]] std::int64_t items_seen() const {
    const auto last = std::max(task_runs.empty() ? std::nullopt : task_runs.rbegin()->first,
                               referenced.empty() ? std::nullopt : *referenced.rbegin());
    return last.value_or(-1) + 1;
  }
};

class Expander {
 public:
  Expander(const Pipeline& pipeline, Catalog& catalog, Variables& variables, Run& run)
      : pipeline_(pipeline), status_(pipeline.run["status"]), catalog_(catalog), variables_(variables), run_(run) {}

  void expand() {
    read_traces();
    std::vector<std::pair<NodeId, std::set<std::string>>> tasks;
    for (const std::string_view list : {"tasks", "finally"}) {
      int index = 0;
      for (const JsonView task : pipeline_.spec[list].items()) {
        const auto pointer = pipeline_.pointer.empty() ? "" : fmt::format("{}/{}/{}", pipeline_.pointer, list, index++);
        tasks.emplace_back(add_task(task, list == "finally", pointer), dependencies(task));
      }
    }
    for (const auto& [id, earlier] : tasks) link(id, earlier);
    // Before the spec is stored, a TaskRun that fits nowhere only shows that the status is behind.
    if (status_["pipelineSpec"]) add_strays();
  }

 private:
  void read_traces() {
    if (!pipeline_.run) return;
    for (auto& [task, task_runs] : catalog_.load_task_runs()) {
      // A matrix's results are gathered into arrays by rules of Tekton's own, so only a single TaskRun's are read.
      const auto& [index, first] = *task_runs.begin();
      if (!index && has_ended(progress_of(first))) {
        for (const JsonView result : first["status"]["results"].items()) {
          variables_.set(fmt::format("tasks.{}.results.{}", task, result["name"].str()), result["value"], Variables());
        }
      }
      traces_[task].task_runs = std::move(task_runs);
    }
    for (const JsonView child : status_["childReferences"].items()) {
      const auto task = child["pipelineTaskName"].text();
      traces_[task].referenced.insert(matrix_index(child["name"].str(), run_.ref.name, task));
    }
    for (const JsonView skipped : status_["skippedTasks"].items()) traces_[skipped["name"].text()].skipped = true;
  }

  NodeId add_task(JsonView task, bool exit, const std::string& pointer) {
    const auto name = task["name"].text();
    const Trace& trace = traces_[name];
    Node node{.progress = trace.skipped && !trace.started() ? Progress::kSkipped : Progress::kNotStarted,
              .conditional = task["when"].size() > 0,
              .tolerated = variables_.fill(task["onError"].str()) == "continue",
              .exit = exit,
              .path = task_path(name),
              .name = name};
    if (makes_no_pod(task)) {
      node.delegated = true;
      if (trace.started()) node.progress = Progress::kRunning;
      return run_.add(kRoot, std::move(node));
    }

    const TaskUse use = find_task(task, trace, pointer);
    const Variables params = task_params(task, use.body);
    const Matrix matrix(task["matrix"], variables_);
    TaskReader reader(use);
    const auto add_step = [&](NodeId parent, Node step, std::optional<int> index) {
      Variables own(&params);
      matrix.define(step.stand_in ? std::nullopt : std::optional(index.value_or(0)), own);
      step.kind = Node::Kind::kStep;
      step.spec = reader.read(own);
      if (!step.stand_in) read_progress(trace, index, step);
      return run_.add(parent, std::move(step));
    };
    // Tekton gives a single combination no index, so its pod could not be told from that of a plain task.
    if (trace.is_single() || (matrix.size() == 1 && !trace.started())) return add_step(kRoot, node, std::nullopt);

    // `when` holds for all items or for none, so one item's pod makes the others certain.
    Node item = node;
    item.conditional = false;
    const auto [count, open] = extent(matrix, trace);
    node.kind = Node::Kind::kLoop;
    node.open = open;
    const NodeId loop = run_.add(kRoot, std::move(node));
    for (int index = 0; index < count + (open ? 1 : 0); ++index) {
      item.stand_in = index == count;
      item.path = item.stand_in ? task_path(name) + "(*)" : task_path(name, index);
      add_step(loop, item, index);
    }
    run_[loop].progress = loop_progress(run_, run_[loop]);
    return loop;
  }

  // How many items are known, and whether there may be more.
  [[nodiscard]] std::pair<int, bool> extent(const Matrix& matrix, const Trace& trace) const {
    const std::int64_t room = std::max(kMostNodes - run_.size(), 0);
    const std::int64_t seen = trace.items_seen();
    const std::int64_t count = std::max(matrix.size().value_or(0), seen);
    if (count > room) return {seen > room ? 0 : static_cast<int>(seen), true};
    const bool all_referenced = seen > 0 && std::ssize(trace.referenced) == seen;
    return {static_cast<int>(count), !matrix.size() && !all_referenced};
  }

  TaskUse find_task(JsonView task, const Trace& trace, const std::string& pointer) {
    TaskUse use{.name = task["name"].text(),
                .body = task["taskSpec"],
                .pod_template = pipeline_.run["spec"]["taskRunTemplate"]["podTemplate"],
                .pointer = task["taskSpec"] && !pointer.empty() ? pointer + "/taskSpec" : "",
                .final = !trace.task_runs.empty()};
    for (const JsonView each : pipeline_.run["spec"]["taskRunSpecs"].items()) {
      if (each["pipelineTaskName"].str() == use.name) use.overrides = each;
    }
    use.timeout = read_timeout((use.overrides["timeout"] ? use.overrides : task)["timeout"]);
    use.metadata = {use.overrides["metadata"], task["taskSpec"]["metadata"]};
    if (use.body) return use;

    // Any item's copy serves for all, so that the members of a gang become known together.
    const auto stored =
        std::ranges::find_if(trace.task_runs, [](const auto& each) { return !!each.second["status"]["taskSpec"]; });
    const bool is_stored = stored != trace.task_runs.end();
    const JsonView reference = task["taskRef"];
    const Text name = variables_.fill(reference["name"].str());
    if (name && !name->empty()) use.name = *name;
    if (const JsonView found = catalog_.load("Task", reference, name, !is_stored)) {
      use.body = found["spec"];
      use.metadata.push_back(found["metadata"]);
    } else if (is_stored) {
      use.body = stored->second["status"]["taskSpec"];
      use.mixed_metadata = stored->second["metadata"];
      use.run_metadata = pipeline_.run["metadata"];
    }
    return use;
  }

  [[nodiscard]] Variables task_params(JsonView task, JsonView body) const {
    Variables params(&variables_);
    for (const JsonView param : body["params"].items()) {
      // The pipeline's parameters reach into an embedded Task, and beat its defaults.
      const auto name = "params." + param["name"].text();
      if (!task["taskSpec"] || !variables_.declares(name)) params.set(name, param["default"], variables_);
    }
    params.set_params(task["params"], "value", variables_);
    params.set("context.pipelineTask.name", task["name"].text());
    return params;
  }

  void read_progress(const Trace& trace, std::optional<int> index, Node& step) {
    if (const auto found = trace.task_runs.find(index); found != trace.task_runs.end()) {
      read_record(found->second, step, run_);
    } else if (trace.referenced.contains(index)) {
      step.progress = Progress::kPending;
    }
    const JsonView timeouts = pipeline_.run["spec"]["timeouts"];
    const auto shared = step.exit ? deadline_of(status_["finallyStartTime"], timeouts["finally"])
                                  : deadline_of(status_["startTime"], timeouts["tasks"]);
    if (shared && (!step.deadline || shared < step.deadline)) step.deadline = shared;
  }

  void link(NodeId id, const std::set<std::string>& earlier) {
    Node& node = run_[id];
    node.layer = node.exit ? "finally" : fmt::format("after {}", fmt::join(earlier, " "));
    for (const NodeId other : run_[kRoot].children) {
      if (other == id || run_[other].exit || !(node.exit || earlier.contains(run_[other].name))) continue;
      node.after.push_back(other);
      // We do not watch what makes no pod. That a later task has started is the only sign that it has ended.
      const bool started = node.progress != Progress::kNotStarted && node.progress != Progress::kSkipped;
      if (started && run_[other].kind == Node::Kind::kOther && !has_ended(run_[other].progress)) {
        run_[other].progress = Progress::kSucceeded;
      }
    }
  }

  // A TaskRun that the pipeline does not account for is still queued, by the settings that its pod carries.
  void add_strays() {
    static const auto unknown = std::make_shared<const Template>(Template{.open_keys = true});
    for (const auto& [task, trace] : traces_) {
      for (const auto& [index, task_run] : trace.task_runs) {
        Node node{.kind = Node::Kind::kStep, .path = task_path(task, index), .name = task, .spec = unknown};
        if (run_.find(node.path) != kNoNode) continue;
        read_record(task_run, node, run_);
        run_.add(kRoot, std::move(node));
      }
    }
  }

  const Pipeline& pipeline_;
  JsonView status_;
  Catalog& catalog_;
  Variables& variables_;
  Run& run_;
  std::map<std::string, Trace> traces_;
};

}  // namespace

void expand(const Pipeline& pipeline, Catalog& catalog, Variables& variables, Run& run) {
  Expander(pipeline, catalog, variables, run).expand();
}

}  // namespace gangway::tekton
