#include "engines/argo/expand.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "engines/argo/calls.h"
#include "engines/argo/loop.h"
#include "engines/argo/node_name.h"
#include "engines/argo/record.h"
#include "engines/argo/templates.h"

namespace gangway::argo {
namespace {

// Past this many nodes, only what has started is looked at. Argo itself stops at a depth of 100.
constexpr NodeId kMostNodes = 25'000;
constexpr std::size_t kMostDepth = 128;

// One use of a template.
struct Use {
  Node node;
  // Its NodeName::key, without an attempt.
  std::string key;
  std::optional<Source> source;
  JsonView arguments;
  // It sees its caller's variables.
  bool is_inline = false;
};

// The graph whose steps or tasks are being added.
struct Frame {
  NodeId id;
  std::string key;
  const Source& source;
  const Variables& variables;
};

class Expander {
 public:
  Expander(Catalog& catalog, const Status& status, const Variables& globals, Run& run)
      : catalog_(catalog), status_(status), globals_(globals), run_(run), reader_(catalog) {}

  void expand() {
    const Source outside{.body = catalog_.own_spec()};
    const Frame frame{kRoot, "", outside, globals_};
    const auto entrypoint = catalog_.spec("entrypoint").text();
    const NodeId main =
        add(frame, kRoot, {{.path = "/", .name = entrypoint}, "", catalog_.named("", entrypoint)}, globals_);
    add_hooks(frame, main, "", catalog_.spec("onExit"), catalog_.spec("hooks"), globals_);
    add_strays();
  }

 private:
  NodeId add(const Frame& frame, NodeId parent, Use use, const Variables& callers) {
    const Record record = read_record(status_, use.key, use.node);
    Node& node = use.node;
    if (!use.source && record.attempt["templateName"])
      use.source = catalog_.named(frame.source.home, record.attempt["templateName"].text());
    if (!use.source && record.attempt["templateRef"])
      use.source = catalog_.called(record.attempt, frame.source, "", callers);
    const bool started = node.progress != Progress::kNotStarted;
    const auto uses_it = [&](const std::string& id) { return id == use.source->id; };
    if (!use.source || stack_.size() >= kMostDepth ||
        (!started && (run_.size() > kMostNodes || std::ranges::any_of(stack_, uses_it)))) {
      node.conditional = true;
      if (record.attempt["type"].str() == "Pod") make_stray(node);
      return run_.add(parent, std::move(node));
    }

    const Source& source = *use.source;
    Variables variables(use.is_inline ? &callers : &globals_);
    define_inputs(use, parent == kRoot, record, callers, variables);
    node.kind = kind_of(source.body);
    node.spec = reader_.read(source, frame.source, variables, started || status_.status_offloaded());
    node.conditional |= static_cast<bool>(catalog_.field(source, "memoize"));
    if (const auto since = parse_time(record.attempt["startedAt"].str()); since && node.spec->timeout)
      node.deadline = *since + *node.spec->timeout;
    const NodeId id = run_.add(parent, std::move(node));
    if (run_[id].kind == Node::Kind::kGraph && run_[id].progress != Progress::kSkipped)
      add_graph(id, record.key, source, variables);
    return id;
  }

  void define_inputs(const Use& use, bool top_level, const Record& record, const Variables& callers,
                     Variables& variables) const {
    const auto value_in = [](JsonView parameters, std::string_view name) {
      for (const JsonView parameter : parameters.items()) {
        if (parameter["name"].str() == name) return parameter;
      }
      return JsonView();
    };
    for (const JsonView input : use.source->body["inputs"]["parameters"].items()) {
      const auto name = input["name"].str();
      const JsonView argument = value_in(use.arguments["parameters"], name);
      std::optional<std::string> value;
      if (const JsonView recorded = value_in(record.attempt["inputs"]["parameters"], name)["value"]) {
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
      variables.set(fmt::format("inputs.parameters.{}", name), std::move(value));
    }
  }

  void add_graph(NodeId id, const std::string& key, const Source& source, Variables& variables) {
    const auto calls = calls_of(source.body, variables.fill(source.body["dag"]["target"].str()).value_or(""));
    for (const Call& call : calls)
      variables.set_outputs((call.group.empty() ? "tasks." : "steps.") + call.name, key + call.segment, status_);
    stack_.push_back(source.id);
    const Frame frame{id, key, source, variables};
    std::vector<NodeId> ids;
    for (const Call& call : calls) {
      Node node{.path = run_[id].path + call.segment, .name = call.name};
      ids.push_back(Loop::is_loop(call.body)
                        ? add_loop(frame, call, std::move(node))
                        : add_call(frame, id, call, std::move(node), key + call.segment, variables));
    }
    stack_.pop_back();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      Node& node = run_[ids[i]];
      run_.charge(calls[i].layer.size() + calls[i].after.size() * sizeof(NodeId));
      node.layer = calls[i].layer;
      for (const std::size_t earlier : calls[i].after) node.after.push_back(ids[earlier]);
      if (!calls[i].wanted) node.progress = Progress::kSkipped;
    }
    if (catalog_.field(source, "failFast").is_true()) apply_fail_fast(run_, id);
  }

  NodeId add_call(const Frame& frame, NodeId parent, const Call& call, Node node, const std::string& key,
                  const Variables& variables) {
    node.conditional = !call.body["when"].text().empty();
    node.tolerated = call.body["continueOn"]["failed"].is_true() || call.body["continueOn"]["error"].is_true();
    Use use{std::move(node), key, catalog_.called(call.body, frame.source, call.pointer, variables),
            call.body["arguments"]};
    use.is_inline = static_cast<bool>(call.body["inline"]);
    const NodeId id = add(frame, parent, std::move(use), variables);
    add_hooks(frame, id, key, call.body["onExit"], call.body["hooks"], variables);
    return id;
  }

  NodeId add_loop(const Frame& frame, const Call& call, Node node) {
    const std::string key = frame.key + call.segment;
    const Loop loop(call.body, frame.variables);
    std::int64_t count = status_.items_seen(key);
    node.kind = Node::Kind::kLoop;
    if (const auto length = loop.length();
        length && *length <= std::max<std::int64_t>(count, kMostNodes - run_.size())) {
      count = std::max(count, *length);
    } else {
      const Extent extent = call.group.empty() ? task_group_extent(status_, key, call.body) : Extent::kUnknown;
      node.open = extent != Extent::kAllSeen;
      if (extent == Extent::kMore) ++count;
    }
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
    const auto add_hook = [&](std::string_view name, std::optional<Source> source, JsonView hook) {
      const bool exit = name == "exit";
      const NodeName suffix = parse_node_name(exit ? ".onExit" : fmt::format(".hooks.{}", name), "");
      const bool in_loop = run_[run_[subject].parent].kind == Node::Kind::kLoop;
      // A DAG may hook a loop as a whole as well as its items. That is added only once it is seen.
      if ((run_[subject].kind == Node::Kind::kLoop || run_.size() > kMostNodes) && !status_.find(key + suffix.key))
        return;
      Node node{.conditional = static_cast<bool>(hook["expression"]),
                .hook = true,
                .exit = exit,
                .stand_in = run_[subject].stand_in,
                .path = run_[subject].path + suffix.path.substr(1),
                .name = source ? source->body["name"].text() : std::string(name)};
      if (exit) node.after = {in_loop ? run_[subject].parent : subject};

      add(frame, frame.id, {std::move(node), key + suffix.key, std::move(source), hook["arguments"]}, variables);
    };
    if (!on_exit.str().empty() && !hooks["exit"])
      add_hook("exit", catalog_.named(frame.source.home, on_exit.text()), {});
    for (const auto [name, hook] : hooks.members())
      add_hook(name, catalog_.called(hook, frame.source, "", variables), hook);
  }

  static void make_stray(Node& node) {
    static const auto unknown = std::make_shared<const Template>(Template{.open_keys = true});
    node.kind = Node::Kind::kStep;
    node.stray = true;
    node.spec = unknown;
  }

  // A pod that the walk did not foresee is still queued, by the settings that it carries.
  void add_strays() {
    for (const auto& [key, recorded] : status_.nodes()) {
      if (recorded["type"].str() != "Pod") continue;
      if (const JsonView uid = recorded["restartingPodUID"]) run_.replaced.insert(uid.text());
      if (status_.is_closed(recorded)) {
        run_.closed.insert(recorded["id"].text());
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
  const Status& status_;
  const Variables& globals_;
  Run& run_;
  TemplateReader reader_;
  // The templates being expanded, to notice recursion.
  std::vector<std::string> stack_;
};

}  // namespace

void expand(Catalog& catalog, const Status& status, const Variables& globals, Run& run) {
  Expander(catalog, status, globals, run).expand();
}

}  // namespace gangway::argo
