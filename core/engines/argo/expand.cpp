#include "core/engines/argo/expand.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/engines/argo/calls.h"
#include "core/engines/argo/loop.h"
#include "core/engines/argo/node_name.h"
#include "core/engines/argo/record.h"
#include "core/engines/argo/templates.h"
#include "core/engines/common/nodes.h"
#include "core/model/run/limits.h"

namespace gangway::argo {
namespace {

// What it takes to look a parameter up and define it, beside its value.
constexpr std::size_t kParameterBytes = 128;

std::map<std::string_view, JsonView> by_name(JsonView parameters) {
  std::map<std::string_view, JsonView> found;
  for (const JsonView parameter : parameters.items()) found.emplace(parameter["name"].str(), parameter);
  return found;
}

// One use of a template.
struct Use {
  Node node;
  // The graph's NodeName::key, without an attempt.
  std::string key;
  std::optional<TemplateSource> source;
  JsonView arguments;
  // The template sees its caller's variables.
  bool is_inline = false;
};

// The graph whose steps or tasks are being added.
struct Frame {
  NodeId id;
  std::string key;
  const TemplateSource& source;
  const Variables& variables;
};

class Expander {
 public:
  Expander(Catalog& catalog, const WorkflowStatus& status, const Variables& globals, Run& run)
      : catalog_(catalog), status_(status), globals_(globals), run_(run), reader_(catalog) {}

  void expand() {
    const TemplateSource outside{.body = catalog_.own_spec()};
    const Frame frame{kRoot, "", outside, globals_};
    const auto entrypoint = catalog_.spec("entrypoint").text();
    // A WorkflowTemplate needs no entrypoint: it may only hold templates for others.
    const bool needs_none = entrypoint.empty() && run_.ref.kind.ends_with("Template");
    const auto name = globals_.fill(entrypoint);
    const std::string field = run_.ref.kind == "CronWorkflow" ? "/spec/workflowSpec/entrypoint" : "/spec/entrypoint";
    auto source = name && !needs_none ? catalog_.named("", *name, field) : std::nullopt;
    const NodeId main = add(frame, kRoot, {{.path = "/", .name = entrypoint}, "", std::move(source)}, globals_);
    add_hooks(frame, main, "", catalog_.spec("onExit"), catalog_.spec("hooks"), globals_);
    add_strays();
    globals_.allowance().note_cut_off(run_);
  }

 private:
  // Each of these two notes in the run which limit it has met.
  bool is_too_deep() {
    if (stack_.size() < limit::kNesting) return false;
    run_.cut_off = fmt::format("{} levels of templates", limit::kNesting);
    return true;
  }

  bool can_foresee(std::int64_t more_nodes) {
    const std::size_t bytes = bytes_worked_ + reader_.bytes_filled();
    // Such bytes are far cheaper than those of nodes.
    run_.expect(bytes / 8);
    if (run_.size() + more_nodes > limit::kStepsAhead) {
      run_.cut_off = fmt::format("{} steps", limit::kStepsAhead);
    } else if (bytes > limit::kBytesAhead) {
      run_.cut_off = fmt::format("{} MiB of parameters and dependencies", limit::kBytesAhead >> 20);
    } else {
      return true;
    }
    return false;
  }

  NodeId add(const Frame& frame, NodeId parent, Use use, const Variables& callers) {
    const NodeRecord record = read_record(status_, use.key, use.node);
    Node& node = use.node;
    if (!use.source && record.attempt["templateName"])
      use.source = catalog_.named(frame.source.home, record.attempt["templateName"].text(), "");
    if (!use.source && record.attempt["templateRef"])
      use.source = catalog_.called(record.attempt, frame.source, "", callers);
    const bool started = node.progress != Progress::kNotStarted;
    const auto uses_it = [&](const std::string& id) { return id == use.source->id; };
    if (!use.source || is_too_deep() || (!started && (std::ranges::any_of(stack_, uses_it) || !can_foresee(0)))) {
      node.conditional = true;
      if (record.attempt["type"].str() == "Pod") make_stray(node);
      return run_.add(parent, std::move(node));
    }

    const TemplateSource& source = *use.source;
    Variables variables(use.is_inline ? &callers : &globals_);
    define_inputs(use, parent == kRoot, record, callers, variables);
    node.kind = kind_of(source.body);
    node.spec = reader_.read(source, frame.source, variables, started || status_.status_offloaded());
    node.conditional |= static_cast<bool>(catalog_.field(source, "memoize"));
    const auto since = parse_time(record.attempt["startedAt"].str());
    if (since && node.spec->timeout) node.deadline = *since + *node.spec->timeout;
    if (!has_ended(progress_of(record.attempt))) node.wanted = since;
    const NodeId id = run_.add(parent, std::move(node));
    if (run_[id].kind == Node::Kind::kGraph && run_[id].progress != Progress::kSkipped)
      add_graph(id, record.key, source, variables);
    return id;
  }

  void define_inputs(const Use& use, bool top_level, const NodeRecord& record, const Variables& callers,
                     Variables& variables) {
    auto arguments = by_name(use.arguments["parameters"]);
    auto recorded_inputs = by_name(record.attempt["inputs"]["parameters"]);
    bytes_worked_ += arguments.size() * kParameterBytes;
    for (const JsonView input : use.source->body["inputs"]["parameters"].items()) {
      const auto name = input["name"].str();
      const JsonView argument = arguments[name];
      std::optional<std::string> value;
      if (const JsonView recorded = recorded_inputs[name]["value"]) {
        value = recorded.text();
      } else if (argument) {
        value = argument["value"] ? callers.fill(argument["value"].text()) : std::nullopt;
      } else if (const auto global = fmt::format("workflow.parameters.{}", name);
                 top_level && globals_.declares(global)) {
        value = globals_.fill("{{" + global + "}}");
      } else if (const JsonView fallback = input["value"] ? input["value"] : input["default"];
                 fallback && !input["valueFrom"]) {
        value = variables.fill(fallback.text());
      }
      bytes_worked_ += kParameterBytes + (value ? value->size() : 0);
      variables.set(fmt::format("inputs.parameters.{}", name), std::move(value));
    }
  }

  void add_graph(NodeId id, const std::string& key, const TemplateSource& source, Variables& variables) {
    run_.expect_tasks(count_calls(source.body));
    const auto calls = calls_of(source.body, variables.fill(source.body["dag"]["target"].str()).value_or(""));
    for (const Call& call : calls)
      variables.set_outputs((call.group.empty() ? "tasks." : "steps.") + call.name, key + call.segment, status_);
    stack_.push_back(source.id);
    const Frame frame{id, key, source, variables};
    std::vector<NodeId> ids;
    for (const Call& call : calls) {
      Node node{.path = run_[id].path + call.segment, .name = call.name};
      ids.push_back(LoopItems::is_loop(call.body)
                        ? add_loop(frame, call, std::move(node))
                        : add_call(frame, id, call, std::move(node), key + call.segment, variables));
    }
    stack_.pop_back();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      Node& node = run_[ids[i]];
      run_.charge(calls[i].layer.size() + calls[i].after.size() * sizeof(NodeId));
      bytes_worked_ += calls[i].after.size() * limit::kDependencyBytes;
      node.layer = calls[i].layer;
      for (const std::size_t earlier : calls[i].after) node.after.push_back(ids[earlier]);
      for (const auto& name : calls[i].undefined) {
        run_.faults.insert(
            missing_dependency(source.pointer.empty() ? "" : source.pointer + calls[i].pointer, node.name, name));
      }
      if (!calls[i].wanted) node.progress = Progress::kSkipped;
    }
    if (catalog_.field(source, "failFast").is_true()) apply_fail_fast(run_, id);
  }

  NodeId add_call(const Frame& frame, NodeId parent, const Call& call, Node node, const std::string& key,
                  const Variables& variables) {
    node.conditional = !call.body["when"].text().empty();
    // A step's own crash is Failed, which `continueOn.error` alone does not excuse.
    node.tolerated =
        call.body["continueOn"][status_.find(key)["phase"].str() == "Error" ? "error" : "failed"].is_true();
    Use use{std::move(node), key, catalog_.called(call.body, frame.source, call.pointer, variables),
            call.body["arguments"]};
    use.is_inline = static_cast<bool>(call.body["inline"]);
    const NodeId id = add(frame, parent, std::move(use), variables);
    add_hooks(frame, id, key, call.body["onExit"], call.body["hooks"], variables);
    return id;
  }

  NodeId add_loop(const Frame& frame, const Call& call, Node node) {
    const std::string key = frame.key + call.segment;
    const LoopItems loop(call.body, frame.variables);
    std::int64_t count = status_.items_seen(key);
    node.kind = Node::Kind::kLoop;
    if (const auto length = loop.length(); length && (*length <= count || can_foresee(*length))) {
      count = std::max(count, *length);
    } else {
      const Extent extent = call.group.empty() ? task_group_extent(status_, key, call.body) : Extent::kUnknown;
      node.open = extent != Extent::kAllSeen;
      if (extent == Extent::kMore) ++count;
    }
    run_.expect(static_cast<std::size_t>(count) * sizeof(Node));
    const NodeId id = run_.add(frame.id, std::move(node));
    for (int index = 0; index < count + (run_[id].open ? 1 : 0); ++index) {
      const bool stand_in = index == count;
      Variables variables(&frame.variables);
      if (!stand_in) loop.define_item(index, variables);
      const auto mark = stand_in ? "*" : std::to_string(index);
      add_call(frame, id, call,
               {.stand_in = stand_in, .path = fmt::format("{}({})", run_[id].path, mark), .name = call.name},
               fmt::format("{}({}:)", key, mark), variables);
    }
    run_[id].progress = loop_progress(run_, id, status_.find(key),
                                      call.group.empty() ? JsonView() : status_.find(frame.key + call.group));
    if (call.group.empty()) add_hooks(frame, id, key, call.body["onExit"], call.body["hooks"], frame.variables);
    return id;
  }

  // Hooks belong to the calling graph: they inherit its settings, not those of the template that they follow.
  void add_hooks(const Frame& frame, NodeId subject, const std::string& key, JsonView on_exit, JsonView hooks,
                 const Variables& variables) {
    const auto add_hook = [&](std::string_view name, std::optional<TemplateSource> source, JsonView hook) {
      const bool exit = name == "exit";
      const NodeName suffix = parse_node_name(exit ? ".onExit" : fmt::format(".hooks.{}", name), "");
      const bool in_loop = run_[run_[subject].parent].kind == Node::Kind::kLoop;
      // A DAG may hook a loop as a whole as well as its items. That is added only once it is seen.
      const bool cut_off = !can_foresee(0);
      if ((run_[subject].kind == Node::Kind::kLoop || cut_off) && !status_.find(key + suffix.key)) {
        // Until the loop starts, the hooks of its items stand for this one.
        run_[frame.id].incomplete |= cut_off || run_[subject].progress != Progress::kNotStarted;
        return;
      }
      Node node{.conditional = static_cast<bool>(hook["expression"]),
                .hook = true,
                .exit = exit,
                .stand_in = run_[subject].stand_in,
                .path = run_[subject].path + suffix.path.substr(1),
                .name = source ? source->body["name"].text() : std::string(name)};
      if (exit) node.after = {in_loop ? run_[subject].parent : subject};

      add(frame, frame.id, {std::move(node), key + suffix.key, std::move(source), hook["arguments"]}, variables);
    };
    if (!on_exit.str().empty() && !hooks["exit"]) {
      const auto name = variables.fill(on_exit.str());
      add_hook("exit", name ? catalog_.named(frame.source.home, *name, frame.source.pointer) : std::nullopt, {});
    }
    for (const auto [name, hook] : hooks.members())
      add_hook(name, catalog_.called(hook, frame.source, "", variables), hook);
  }

  void add_strays() {
    for (const auto& [key, recorded] : status_.nodes()) {
      if (recorded["type"].str() != "Pod") continue;
      if (const JsonView uid = recorded["restartingPodUID"]) run_.replaced.insert(uid.text());
      if (status_.is_closed(recorded)) {
        run_.closed.insert(recorded["id"].text());
        if (const JsonView synced = recorded["taskResultSynced"]; synced && !synced.is_true())
          run_.awaited_reports.push_back(recorded["id"].text());
      } else if (auto path = parse_node_name(key, "").path; run_.find(path) == kNoNode) {
        Node node{.progress = progress_of(recorded),
                  .path = std::move(path),
                  .name = recorded["displayName"].text(),
                  .instance = recorded["id"].text()};
        make_stray(node);
        run_.add(kRoot, std::move(node));
      }
    }
  }

  Catalog& catalog_;
  const WorkflowStatus& status_;
  const Variables& globals_;
  Run& run_;
  TemplateReader reader_;
  // The templates being expanded, to notice recursion.
  std::vector<std::string> stack_;
  std::size_t bytes_worked_ = 0;
};

}  // namespace

void expand(Catalog& catalog, const WorkflowStatus& status, const Variables& globals, Run& run) {
  Expander(catalog, status, globals, run).expand();
}

}  // namespace gangway::argo
