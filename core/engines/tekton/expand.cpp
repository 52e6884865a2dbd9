#include "core/engines/tekton/expand.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <set>

#include "core/engines/common/nodes.h"
#include "core/engines/tekton/matrix.h"
#include "core/engines/tekton/names.h"
#include "core/engines/tekton/record.h"
#include "core/engines/tekton/task.h"
#include "core/model/run/limits.h"

namespace gangway::tekton {
namespace {

std::set<std::string> dependencies(JsonView task) {
  std::set<std::string> names;
  for (const JsonView name : task["runAfter"].items()) names.insert(name.text());
  // Each is "tasks.<task>.outputs.<artifact>".
  for (const JsonView input : task["artifacts"]["inputs"].items()) {
    std::vector<std::string> parts;
    boost::split(parts, input["from"].text(), boost::is_any_of("."));
    if (parts.size() == 4 && parts[0] == "tasks" && parts[2] == "outputs") names.insert(parts[1]);
  }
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

// Tekton hands an embedded Task the workspaces that it uses, even if the pipeline does not.
bool uses_workspace(JsonView task, std::string_view name) {
  for (const JsonView each : task["workspaces"].items()) {
    if ((each["workspace"].str().empty() ? each["name"] : each["workspace"]).str() == name) return true;
  }
  for (const JsonView each : task["workspaces"].items()) {
    if (each["name"].str() == name) return false;
  }
  for (const std::string_view list : {"steps", "sidecars"}) {
    for (const JsonView container : task["taskSpec"][list].items()) {
      for (const JsonView each : container["workspaces"].items()) {
        if (each["name"].str() == name) return true;
      }
    }
  }
  return task["taskSpec"].text().find(fmt::format("$(workspaces.{}.", name)) != std::string::npos;
}

bool uses_claimed_volume(JsonView task, JsonView run) {
  for (const JsonView binding : run["spec"]["workspaces"].items()) {
    const bool claims = binding["persistentVolumeClaim"] || binding["volumeClaimTemplate"];
    if (claims && uses_workspace(task, binding["name"].str())) return true;
  }
  return false;
}

// Tekton skips a matrix as a whole, also one that has no items.
Progress loop_progress(const Run& run, NodeId loop) {
  const auto& items = run[loop].children;
  const auto is_skipped = [&](NodeId item) { return run[item].progress == Progress::kSkipped; };
  return items.empty() || std::ranges::any_of(items, is_skipped) ? Progress::kSkipped : progress_of_items(run, loop);
}

// What the status and the TaskRuns say about one task.
struct Trace {
  TaskRuns task_runs;
  // The items of its childReferences, which are written only once Tekton is done with making its TaskRuns.
  std::set<Item> referenced;
  bool skipped = false;

  [[nodiscard]] bool started() const { return !task_runs.empty() || !referenced.empty(); }
  [[nodiscard]] bool has(const Item& item) const { return task_runs.contains(item) || referenced.contains(item); }
  [[nodiscard]] std::int64_t items_seen() const {
    std::int64_t seen = 0;
    const auto note = [&](const Item& item) {
      if (const auto* index = std::get_if<int>(&item)) seen = std::max<std::int64_t>(seen, *index + 1);
    };
    for (const auto& entry : task_runs) note(entry.first);
    std::ranges::for_each(referenced, note);
    return seen;
  }
};

class Expander {
 public:
  Expander(const Pipeline& pipeline, Catalog& catalog, Variables& variables, Run& run)
      : pipeline_(pipeline), status_(pipeline.run["status"]), catalog_(catalog), variables_(variables), run_(run) {}

  void expand() {
    run_.expect_tasks(pipeline_.spec["tasks"].size() + pipeline_.spec["finally"].size());
    read_traces();
    for (const JsonView each : pipeline_.run["spec"]["taskRunSpecs"].items())
      overrides_[each["pipelineTaskName"].text()] = each;
    run_[kRoot].incomplete = !pipeline_.spec;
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
    variables_.allowance().note_cut_off(run_);
  }

 private:
  void read_traces() {
    if (!pipeline_.run) return;
    for (auto& [task, task_runs] : catalog_.load_task_runs()) {
      // A matrix's results are gathered into arrays by rules of Tekton's own, so only a single TaskRun's are read.
      const auto& [item, first] = *task_runs.begin();
      if (item == Item() && has_ended(progress_of(first))) {
        for (const JsonView result : first["status"]["results"].items()) {
          variables_.set(fmt::format("tasks.{}.results.{}", task, result["name"].str()), result["value"], Variables());
        }
      }
      traces_[task].task_runs = std::move(task_runs);
      // Tekton writes the start time only after it has made these, and refuses that write on a run that is held.
      run_.can_hold = false;
    }
    for (const JsonView child : status_["childReferences"].items()) {
      const auto task = child["pipelineTaskName"].text();
      traces_[task].referenced.insert(matrix_item(child["name"].str(), run_.ref.name, task));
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
    const auto add_step = [&](NodeId parent, Node step, int index, const Item& item) {
      Variables own(&params);
      matrix.define(step.stand_in ? std::nullopt : std::optional(index), own);
      step.kind = Node::Kind::kStep;
      step.spec = reader.read(own);
      if (!step.stand_in) read_progress(trace, item, step);
      return run_.add(parent, std::move(step));
    };
    // Tekton gives a single combination no index, so its pod could not be told from that of a plain task.
    if (trace.has(Item()) || (matrix.size() == 1 && !trace.started())) return add_step(kRoot, node, 0, Item());

    // `when` holds for all items or for none, so one item's pod makes the others certain.
    Node item = node;
    item.conditional = false;
    const std::vector<Item> named = named_items(name, matrix, trace);
    const auto [count, open] = named.empty() ? extent(matrix, trace) : std::pair(static_cast<int>(named.size()), false);
    node.names_items = !matrix.entry_names().empty();
    node.kind = Node::Kind::kLoop;
    node.open = open;
    const NodeId loop = run_.add(kRoot, std::move(node));
    for (int index = 0; index < count + (open ? 1 : 0); ++index) {
      item.stand_in = index == count;
      const Item which = named.empty() ? Item(index) : named[static_cast<std::size_t>(index)];
      item.path = item.stand_in ? task_path(name) + "(*)" : task_path(name, which);
      add_step(loop, item, index, which);
    }
    run_[loop].progress = loop_progress(run_, loop);
    return loop;
  }

  // Empty unless a TaskRun shows that this Tekton names them after the entries of `include`.
  [[nodiscard]] std::vector<Item> named_items(const std::string& task, const Matrix& matrix, const Trace& trace) const {
    std::vector<Item> items;
    for (const std::string& entry : matrix.entry_names()) items.push_back(included_item(run_.ref.name, task, entry));
    const auto proves_it = [&](const Item& item) {
      const auto* index = std::get_if<int>(&item);
      return trace.has(item) && (index == nullptr || *index >= std::ssize(items) || items.size() == 1);
    };
    return std::ranges::any_of(items, proves_it) ? items : std::vector<Item>();
  }

  // How many items are known, and whether there may be more.
  std::pair<int, bool> extent(const Matrix& matrix, const Trace& trace) {
    const std::int64_t room = std::max(limit::kStepsAhead - run_.size(), 0);
    const std::int64_t seen = trace.items_seen();
    const std::int64_t count = std::max(matrix.size().value_or(0), seen);
    if (count > room) {
      run_.cut_off = fmt::format("{} steps", limit::kStepsAhead);
      return {seen > room ? 0 : static_cast<int>(seen), true};
    }
    const bool all_referenced = seen > 0 && std::ssize(trace.referenced) == seen;
    return {static_cast<int>(count), !matrix.size() && !all_referenced};
  }

  TaskUse find_task(JsonView task, const Trace& trace, const std::string& pointer) {
    TaskUse use{.name = task["name"].text(),
                .body = task["taskSpec"],
                .pod_template = shared_pod_template(pipeline_.run),
                .follows_helper = uses_claimed_volume(task, pipeline_.run),
                .pointer = task["taskSpec"] && !pointer.empty() ? pointer + "/taskSpec" : "",
                .final = !trace.task_runs.empty()};
    if (const auto found = overrides_.find(use.name); found != overrides_.end()) use.overrides = found->second;
    const JsonView timeout = (use.overrides["timeout"] ? use.overrides : task)["timeout"];
    use.timeout = read_timeout(timeout);
    use.default_timeout = !timeout;
    use.metadata = {use.overrides["metadata"], task["taskSpec"]["metadata"]};
    use.propagated = {use.overrides["metadata"], task["taskSpec"]["metadata"], pipeline_.run["metadata"],
                      pipeline_.metadata};
    if (use.body) return use;

    // Any item's copy serves for all, so that the members of a gang become known together.
    const auto stored =
        std::ranges::find_if(trace.task_runs, [](const auto& each) { return !!each.second["status"]["taskSpec"]; });
    const bool is_stored = stored != trace.task_runs.end();
    const JsonView reference = task["taskRef"];
    const Text name = variables_.fill(reference["name"].str());
    if (name && !name->empty()) use.name = *name;
    const Referenced found = catalog_.load("Task", reference, variables_, !is_stored);
    // The pods are made from the stored copy, whatever has become of the Task since.
    use.body = is_stored ? stored->second["status"]["taskSpec"] : found.object["spec"];
    use.propagated.push_back((is_stored ? stored->second : found.object)["metadata"]);
    if (found.settings) {
      use.metadata.push_back(*found.settings);
    } else if (is_stored) {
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

  void read_progress(const Trace& trace, const Item& item, Node& step) {
    if (const auto found = trace.task_runs.find(item); found != trace.task_runs.end()) {
      read_record(found->second, step, run_);
    } else if (trace.referenced.contains(item)) {
      step.progress = Progress::kPending;
    } else if (!trace.referenced.empty() && !trace.task_runs.empty()) {
      // Tekton takes a matrix for started once one TaskRun exists, also if the next one's creation has failed.
      step.message = "Tekton has made only some of its TaskRuns, and makes no more";
      step.wanted = parse_time(trace.task_runs.rbegin()->second["metadata"]["creationTimestamp"].str());
    }
    const JsonView timeouts = pipeline_.run["spec"]["timeouts"];
    const auto shared = step.exit ? deadline_of(status_["finallyStartTime"], timeouts["finally"])
                                  : deadline_of(status_["startTime"], timeouts["tasks"]);
    if (shared && (!step.deadline || shared < step.deadline)) step.deadline = shared;
  }

  void link(NodeId id, const std::set<std::string>& earlier) {
    Node& node = run_[id];
    node.layer = node.exit ? "finally" : fmt::format("after {}", fmt::join(earlier, " "));
    for (const auto& name : earlier) {
      const NodeId other = run_.find(task_path(name));
      if (other == kNoNode) run_.faults.insert(missing_dependency(pipeline_.pointer, node.name, name));
      if (other != kNoNode && !node.exit && !run_[other].exit) node.after.push_back(other);
    }
    std::ranges::sort(node.after);
    if (node.exit) {
      // The tasks come first among the root's children.
      const std::size_t most = limit::kImpliedDependencies / pipeline_.spec["finally"].size();
      const auto tasks = std::span(run_[kRoot].children).first(std::min(pipeline_.spec["tasks"].size(), most));
      node.after.assign(tasks.begin(), tasks.end());
    }
    for (const NodeId other : node.after) {
      // We do not watch what makes no pod. That a later task has started is the only sign that it has ended.
      const bool started = node.progress != Progress::kNotStarted && node.progress != Progress::kSkipped;
      if (started && run_[other].kind == Node::Kind::kOther && !has_ended(run_[other].progress)) {
        run_[other].progress = Progress::kSucceeded;
      }
    }
  }

  void add_strays() {
    for (const auto& [task, trace] : traces_) {
      for (const auto& [item, task_run] : trace.task_runs) {
        Node node{.path = task_path(task, item), .name = task};
        if (run_.find(node.path) != kNoNode) continue;
        make_stray(node);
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
  // The entries of taskRunSpecs.
  std::map<std::string, JsonView> overrides_;
};

}  // namespace

JsonView shared_pod_template(JsonView run) {
  // The second place is v1beta1's.
  const JsonView shared = run["spec"]["taskRunTemplate"]["podTemplate"];
  return shared ? shared : run["spec"]["podTemplate"];
}

void expand(const Pipeline& pipeline, Catalog& catalog, Variables& variables, Run& run) {
  Expander(pipeline, catalog, variables, run).expand();
}

}  // namespace gangway::tekton
