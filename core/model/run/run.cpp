#include "core/model/run/run.h"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/model/run/limits.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_certain(const Node& step) {
  return step.kind == Node::Kind::kStep && !step.conditional && !step.retried && step.progress <= Progress::kPending &&
         !step.spec->open_keys &&
         std::ranges::all_of(step.spec->settings, [](const Setting& setting) { return setting.value.has_value(); });
}

bool is_steady(const Run& run, const Node& loop) {
  return !loop.open && !loop.names_items && !loop.children.empty() &&
         std::ranges::all_of(loop.children, [&](NodeId item) {
           return is_certain(run[item]) && run[item].spec->settings == run[loop.children[0]].spec->settings;
         });
}

// The cache has every run that has ended, so it keeps little of each.
void list_failed_steps(std::span<const Node> nodes, RunResult& result) {
  constexpr std::size_t kMostSteps = 20;
  constexpr std::size_t kLongestMessage = 400;
  result.message = printable(result.message, kLongestMessage);
  for (const Node& node : nodes) {
    if (node.kind != Node::Kind::kStep || node.progress != Progress::kFailed || node.instance.empty()) continue;
    ++result.failed_count;
    if (result.failed_steps.size() == kMostSteps) continue;
    const std::string name = describe_path(node.path);
    result.failed_steps.push_back(
        {name.empty() ? node.name : name, node.exit_code, printable(node.message, kLongestMessage)});
  }
}

}  // namespace

bool Template::is_scope() const {
  return std::ranges::any_of(settings, [](const Setting& setting) { return !is_inherited(setting.key); });
}

void Run::charge(std::size_t bytes) {
  bytes_ += bytes;
  expect(bytes_);
  if (bytes_ <= limit::kTreeBytes) return;
  throw InputError(fmt::format("the run's steps take more than the limit of {} MiB to hold", limit::kTreeBytes >> 20));
}

void Run::expect(std::size_t bytes) const {
  if (bytes > allowance) throw LargeRun();
}

void Run::expect_tasks(std::size_t count) const {
  expect(count * sizeof(Node));
  if (count <= limit::kTasksInGraph) return;
  throw InputError(fmt::format("a graph has {} tasks, and the limit is {}", count, limit::kTasksInGraph));
}

bool Run::is_large() const { return bytes_ > limit::kSmallTreeBytes; }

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
    const bool has_run = node.progress > Progress::kPending && node.progress != Progress::kSkipped;
    pods_started_ += (has_run && !node.spec->memoized ? 1 : 0) + (node.retried ? 1 : 0);
    if (seen.emplace(node.spec.get(), node.exit).second) distinct_steps_.push_back(id);
  }
}

void Run::forget_steps() {
  nodes = std::vector{Node{.kind = Node::Kind::kGraph}};
  closed = decltype(closed)();
  awaited_reports.clear();
  step_times.clear();
  by_path_ = decltype(by_path_)();
  distinct_steps_ = decltype(distinct_steps_)();
  bytes_ = 0;
}

void Run::put_away() {
  if (result) list_failed_steps(nodes, *result);
  const auto has_key = [](const Node& node) { return node.spec && node.spec->settings.find(Key::kConcurrencyKey); };
  const auto starts_others = [](const Node& node) { return node.delegated || (node.spec && node.spec->launcher); };
  if (std::ranges::any_of(nodes, has_key) && (can_be_retried || std::ranges::any_of(nodes, starts_others)))
    with_tree = std::make_shared<const Run>(*this);
  forget_steps();
}

void Run::give_up(std::string why) {
  forget_steps();
  status_offloaded = true;
  too_large = std::move(why);
}

NodeId Run::find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? kNoNode : found->second;
}

Location Run::locate(const std::string& path) const {
  if (const NodeId id = find(path); id != kNoNode) return {id, true};
  // Another controller names what it makes as it likes, so the tree has no node for each of those.
  if (const NodeId id = find(path.substr(0, path.rfind('('))); id != kNoNode && (*this)[id].delegated)
    return {id, false};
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

std::span<const NodeId> Run::items_of(const NodeId& id) const {
  return (*this)[id].kind == Node::Kind::kLoop ? std::span((*this)[id].children) : std::span(&id, 1);
}

bool Run::contains(NodeId outer, NodeId inner) const {
  while (inner > outer) inner = (*this)[inner].parent;
  return inner == outer;
}

Run start_run(JsonView object, bool held, std::size_t allowance) {
  const JsonView metadata = object["metadata"];
  const JsonView annotations = metadata["annotations"];
  Run run;
  run.allowance = allowance;
  run.ref = {object["apiVersion"].text(), object["kind"].text(), metadata["namespace"].text(),
             (metadata["name"] ? metadata["name"] : metadata["generateName"]).text(), metadata["uid"].text()};
  run.version = metadata["resourceVersion"].text();
  run.created = parse_time(metadata["creationTimestamp"].str()).value_or(Time());
  // A stamp that is far from the API server's time was not the hook's, and came before the namespace opted in.
  const Time stamp = parse_time(annotations[mark::kSubmitted].str()).value_or(Time());
  run.submitted = std::chrono::abs(stamp - run.created) <= std::chrono::minutes(1) ? stamp : run.created;
  if (const auto original = parse_time(annotations[mark::kOriginal].str()))
    run.original = std::min(*original, run.submitted);
  run.submitter = annotations[mark::kSubmitter].text();
  run.stamped = stamp != Time();
  run.receipt = annotations[mark::kUsage].text();
  run.newcomer = static_cast<bool>(metadata["labels"][mark::kNewcomer]);
  run.deleting = static_cast<bool>(metadata["deletionTimestamp"]);
  run.labels = read_labels(metadata["labels"]);
  run.settings = read_settings(metadata);
  run.ledger = read_ledger(annotations[mark::kLedger].str(), run.ref.uid);
  run.maker = annotations[mark::kMaker].text();
  run.waiting = annotations[mark::kWaiting].text();
  run.waits = annotations[mark::kWaits].text();
  run.notices = annotations[mark::kLine].text();
  run.generate_name = metadata["generateName"].text();
  if (annotations[mark::kHeld]) {
    run.hold = held ? Hold::kOurs : Hold::kBypassed;
  } else {
    run.hold = held ? Hold::kAuthors : Hold::kNone;
  }
  return run;
}

std::vector<std::size_t> positions_among(std::span<const NodeId> siblings, std::span<const NodeId> ids) {
  std::vector<std::size_t> positions;
  positions.reserve(ids.size());
  for (const NodeId id : ids) {
    const auto found = std::ranges::lower_bound(siblings, id);
    if (found != siblings.end() && *found == id)
      positions.push_back(static_cast<std::size_t>(found - siblings.begin()));
  }
  return positions;
}

std::string fill_indexes(std::string_view pattern, std::string_view path) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < pattern.size() && end < path.size(); ++i) {
    const bool wildcard = i > 0 && pattern.substr(i - 1, 3) == "(*)";
    end = wildcard ? std::min(path.find(')', end), path.size()) : end + 1;
  }
  return std::string(path.substr(0, end));
}

std::string describe_path(std::string_view path) {
  std::vector<std::string> parts;
  boost::split(parts, path, boost::is_any_of("/."));
  for (std::string& part : parts) part = part.substr(0, part.find('['));
  std::erase(parts, "");
  return boost::join(parts, " ");
}

std::optional<int> last_index(std::string_view path) {
  const auto open = path.rfind('(');
  if (open == kNowhere) return std::nullopt;
  const auto index = parse_integer(path.substr(open + 1, path.find(')', open) - open - 1)).value_or(-1);
  if (index < 0 || index > INT32_MAX) return std::nullopt;
  return static_cast<int>(index);
}

}  // namespace gangway
