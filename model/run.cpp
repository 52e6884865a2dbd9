#include "model/run.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/names.h"

namespace gangway {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_certain(const Node& step) {
  return step.kind == Node::Kind::kStep && !step.conditional && !step.retried && step.progress <= Progress::kPending &&
         !step.spec->open_keys &&
         std::ranges::all_of(step.spec->settings, [](const Setting& setting) { return setting.value.has_value(); });
}

bool is_steady(const Run& run, const Node& loop) {
  return !loop.open && !loop.children.empty() && std::ranges::all_of(loop.children, [&](NodeId item) {
    return is_certain(run[item]) && run[item].spec->settings == run[loop.children[0]].spec->settings;
  });
}

}  // namespace

bool Template::is_scope() const {
  return std::ranges::any_of(settings, [](const Setting& setting) { return !is_inherited(setting.key); });
}

void Run::charge(std::size_t bytes) {
  constexpr std::size_t kMostBytes = std::size_t{32} << 20;
  bytes_ += bytes;
  if (bytes_ > kMostBytes) throw InputError("the run has too many steps to be read; split it into smaller runs");
}

NodeId Run::add(NodeId parent, Node node) {
  charge(sizeof(Node) + 2 * node.path.size() + node.name.size() + node.message.size());
  const NodeId id = size();
  node.parent = parent;
  node.exit |= (*this)[parent].exit;
  node.stand_in |= (*this)[parent].stand_in;
  (*this)[parent].children.push_back(id);
  by_path_.emplace(node.path, id);
  nodes.push_back(std::move(node));
  return id;
}

void Run::seal() {
  std::set<std::pair<const Template*, bool>> seen;
  nodes.shrink_to_fit();
  for (NodeId id = kRoot; id < size(); ++id) {
    Node& node = (*this)[id];
    if (node.kind == Node::Kind::kLoop) node.steady = is_steady(*this, node);
    has_inner_scopes_ |= node.spec && node.spec->is_scope();
    if (node.kind != Node::Kind::kStep) continue;
    if (seen.emplace(node.spec.get(), node.exit).second) distinct_steps_.push_back(id);
  }
}

void Run::forget_steps() {
  nodes = std::vector{Node{.kind = Node::Kind::kGraph}};
  closed = decltype(closed)();
  by_path_ = decltype(by_path_)();
  distinct_steps_.clear();
}

void Run::give_up(std::string why) {
  forget_steps();
  status_offloaded = true;
  problem = std::move(why);
}

NodeId Run::find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? kNoNode : found->second;
}

Location Run::locate(const std::string& path) const {
  if (const NodeId id = find(path); id != kNoNode) return {id, true};
  std::string pattern;
  std::size_t from = 0;
  for (auto close = path.find(')'); close != kNowhere; close = path.find(')', from)) {
    pattern += path.substr(from, close + 1 - from);
    from = close + 1;
    const auto open = pattern.rfind('(');
    if (open != kNowhere && find(pattern) == kNoNode) pattern = pattern.substr(0, open) + "(*)";
  }
  return {find(pattern + path.substr(from)), false};
}

NodeId Run::enclosing(NodeId id, Node::Kind kind) const {
  NodeId above = (*this)[id].parent;
  while (above != kNoNode && (*this)[above].kind != kind) above = (*this)[above].parent;
  return above;
}

bool Run::contains(NodeId outer, NodeId inner) const {
  while (inner > outer) inner = (*this)[inner].parent;
  return inner == outer;
}

Run start_run(JsonView object, bool held) {
  const JsonView metadata = object["metadata"];
  const JsonView annotations = metadata["annotations"];
  Run run;
  run.ref = {object["apiVersion"].text(), object["kind"].text(), metadata["namespace"].text(),
             (metadata["name"] ? metadata["name"] : metadata["generateName"]).text(), metadata["uid"].text()};
  run.version = metadata["resourceVersion"].text();
  run.created = parse_time(metadata["creationTimestamp"].str()).value_or(Time());
  run.deleting = static_cast<bool>(metadata["deletionTimestamp"]);
  run.labels = read_labels(metadata["labels"]);
  run.settings = read_settings(metadata);
  run.ledger = read_ledger(annotations[mark::kLedger].str(), run.ref.uid);
  run.waiting = annotations[mark::kWaiting].text();
  if (annotations[mark::kHeld]) {
    run.hold = held ? Hold::kOurs : Hold::kBypassed;
  } else {
    run.hold = held ? Hold::kAuthors : Hold::kNone;
  }
  return run;
}

std::string fill_indexes(std::string_view pattern, std::string_view path) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < pattern.size() && end < path.size(); ++i) {
    const bool wildcard = i > 0 && pattern.substr(i - 1, 3) == "(*)";
    end = wildcard ? std::min(path.find(')', end), path.size()) : end + 1;
  }
  return std::string(path.substr(0, end));
}

std::optional<int> last_index(std::string_view path) {
  const auto open = path.rfind('(');
  if (open == kNowhere) return std::nullopt;
  const auto index = parse_integer(path.substr(open + 1, path.find(')', open) - open - 1)).value_or(-1);
  if (index < 0 || index > INT32_MAX) return std::nullopt;
  return static_cast<int>(index);
}

}  // namespace gangway
