// A run as every engine describes it: a tree of graphs, loops and steps, holding what will happen as well as what has.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/base/time.h"
#include "core/model/kubernetes/containers.h"
#include "core/model/kubernetes/resources.h"
#include "core/model/run/finding.h"
#include "core/model/settings/settings.h"
#include "core/model/stored/ledger.h"

namespace gangway {

class AntichainMemo;

// A template or task with its variables filled in. Nodes that come out the same share one.
struct Template {
  std::string name;
  Settings settings;
  // A key of its metadata is itself a variable, so only the pod shows all of its settings.
  bool open_keys = false;
  Labels labels;
  // The pod's annotations that Kueue passes on to a ProvisioningRequest.
  std::map<std::string, std::string> provisioning;
  // As its manifest has it. expected_shape() adds what the cluster will, and a real pod knows better still.
  Shape shape;
  // What the shape's requests are the sum of. If it has no containers, they count as those of one.
  PodResources resources;
  // Some of its requests are not known, or not yet. The shape has the others.
  bool requests_are_open = false;
  // The step's node constraints or its priority class are not known, or not yet.
  bool constraints_are_open = false;
  // The pod's priorityClassName and runtimeClassName.
  std::string pod_priority_class;
  std::string runtime_class;
  // The pod must run on the node of a helper that is scheduled first, as with Tekton's affinity assistant.
  bool follows_helper = false;
  // A graph that its engine may run again from its start, with the steps that have ended.
  bool repeats = false;
  // The engine adds a container that asks for the config's executorRequests.
  bool executor = false;
  // Several of its containers ask for resources, though they run one after another.
  bool sequential = false;
  // Runs until the graph around it ends.
  bool daemon = false;
  // Only creates another object and waits for it.
  bool launcher = false;
  // A second pod for the step would create that object a second time.
  bool runs_once = false;
  // The engine keeps the step's result for later runs.
  bool memoized = false;
  // How many of a graph's children may be under way at once.
  std::optional<int> parallelism;
  // Time spent in the queue counts towards this.
  std::optional<Duration> timeout;
  // The author gave the step no timeout of its own.
  bool default_timeout = false;
  // The engine's own locks that it takes, such as "mutex deploy".
  std::vector<std::string> locks;
  // Why its pod cannot be made. The finding has no path.
  std::optional<Finding> fault;
  // Where it stands in the run's own manifest, as a JSON pointer. Empty if it comes from another object.
  std::string pointer;

  // The template carries a setting that is not inherited.
  [[nodiscard]] bool is_scope() const;
  bool operator==(const Template&) const = default;
};

enum class Progress : std::uint8_t { kNotStarted, kPending, kRunning, kSucceeded, kFailed, kSkipped };
constexpr bool has_ended(Progress progress) { return progress >= Progress::kSucceeded; }

using NodeId = int;
inline constexpr NodeId kRoot = 0;
inline constexpr NodeId kNoNode = -1;

// One of an engine's own semaphores or mutexes.
struct Lock {
  std::string name;
  int size = 1;
};

struct Node {
  enum class Kind : std::uint8_t {
    kStep,   // makes one pod
    kWait,   // waits until it is resumed
    kOther,  // makes no pod, or could not be read
    kGraph,
    kLoop,
  };
  Kind kind = Kind::kOther;
  // Of the last attempt; but a failure that will be retried is kPending.
  Progress progress = Progress::kNotStarted;
  bool retried = false;
  // May turn out to make no pod: it has a condition, or a cache.
  bool conditional = false;
  // The node's failure does not fail the run.
  bool tolerated = false;
  bool hook = false;
  // Part of an exit handler, or of `finally`.
  bool exit = false;
  // Another controller runs it. Any pods that it makes queue singly.
  bool delegated = false;
  // The engine has made it, though nothing in the run's templates led to it.
  bool stray = false;
  // Within the stand-in item of an open loop.
  bool stand_in = false;
  // A loop whose length is not known. Its last child, with the index `*`, stands in for the items not seen yet.
  bool open = false;
  // A graph that may get children that the tree does not have.
  bool incomplete = false;
  // A loop whose engine may name the items' pods, so that a pod's path need not tell its position.
  bool names_items = false;
  // A loop of plain, like steps that are all certain to make a first pod. Set by Run::seal.
  bool steady = false;

  // Unique in the run and the same for every attempt. It starts with the parent's path, and an item's ends in
  // "(<index>)" or "(<name>)". Brackets appear for no other reason.
  std::string path;
  // The step's or task's name, for people.
  std::string name;
  // Null for a loop, for the root, and for a node that could not be read.
  std::shared_ptr<const Template> spec;

  NodeId parent = kNoNode;
  // In the order of their ids.
  std::vector<NodeId> children;
  // Siblings that end before this starts.
  std::vector<NodeId> after;
  // A text that the siblings of one layer share. Empty for hooks.
  std::string layer;

  // The engine's name for the current attempt, once it has recorded one.
  std::string instance;
  // Why it failed. While it is pending: the API server's refusal of its pod, if the engine will try again.
  std::string message;
  // Of a step that has failed, if its engine says.
  std::optional<int> exit_code;
  // When the engine first wanted a pod for the current attempt. A pod that is made again does not change it.
  std::optional<Time> wanted;
  // When the engine should time it out.
  std::optional<Time> deadline;
  // The root has those of the run itself.
  std::optional<Lock> awaited_lock;
  std::vector<std::string> held_locks;
};

enum class Hold : std::uint8_t {
  kNone,
  kAuthors,
  kOurs,
  // Gangway holds the run, but someone has switched the engine's own hold off.
  kBypassed,
};

// What becomes of them when a run is ended early.
enum class ExitHandlers : std::uint8_t { kRun, kSkip };

struct RunRef {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  bool operator==(const RunRef&) const = default;
};

inline std::shared_ptr<const RunRef> shared(RunRef run) { return std::make_shared<const RunRef>(std::move(run)); }

// The times of a step in a run whose engine's default timeout Gangway keeps, in the engine's place.
struct StepTimes {
  // When the engine first wanted a pod for it.
  Time wanted;
  std::optional<Time> ended;
  // nullopt if the step has a timeout of its author's.
  std::optional<Duration> default_timeout;
};

struct FailedStep {
  std::string name;
  std::optional<int> exit_code;
  std::string message;
};

// How a run has ended, by its engine's account.
struct RunResult {
  bool succeeded = false;
  std::string message;
  // The first few, and how many there are in all. put_away() fills these in.
  std::vector<FailedStep> failed_steps;
  int failed_count = 0;
};

// Where a step's path leads in a run.
struct Location {
  NodeId node = kNoNode;
  // False if the node only stands in for the step.
  bool exact = false;
};

// Thrown when reading a run takes more than the calling thread has time for. Another thread then reads it.
class LargeRun : public std::exception {};

struct Run {
  RunRef ref;
  std::string version;
  Time created;
  // As mark::kSubmitted, which has milliseconds. Otherwise `created`.
  Time submitted;
  // For a copy from a backup or an archive: when the run that it continues was submitted.
  std::optional<Time> original;
  // Who submitted it, as its engine or else mark::kSubmitter says. Empty if neither does.
  std::string submitter;
  // The engine's own priority, such as Argo's `spec.priority`. It orders only the runs of one namespace.
  int urgency = 0;
  // Zero unless its engine has said when it ended.
  Time ended_at;
  std::optional<RunResult> result;
  Labels labels;
  // Names of the templates, schedules and pipelines that it was made from.
  std::vector<std::string> origins;
  std::string generate_name;
  // The run's own settings, over those of its origins.
  Settings settings;
  std::string pod_priority_class;
  // The limit of core/model/run/limits.h, such as "50000 steps", past which steps are left out of the tree until they
  // start.
  std::string cut_off;
  // Objects that it refers to and that were not found, such as "WorkflowTemplate train".
  std::vector<std::string> missing;
  // Mistakes in its structure that its engine will find too, such as a step that names no template.
  std::set<Finding> faults;

  // As mark::kMaker. Empty unless another run has started this one.
  std::string maker;
  Ledger ledger;
  // As mark::kWaiting and mark::kWaits.
  std::string waiting;
  std::string waits;
  // What its engine shows as its message, if Gangway may write there: it is empty, or has mark::kMessagePrefix.
  std::optional<std::string> message;
  // As mark::kUsage.
  std::string receipt;
  // As mark::kLine.
  std::string notices;
  Hold hold = Hold::kNone;
  // The run has mark::kSubmitted.
  bool stamped = false;
  // The run has the label mark::kNewcomer.
  bool newcomer = false;
  // The run was submitted held for another queueing system, whose job Gangway takes over.
  bool foreign_hold = false;
  // The engine's switch would still hold it. In some engines that ends once the run has started.
  bool can_hold = true;
  // The engine has written a status for it.
  bool noticed = false;
  // The engine has taken its own locks, so ours may be taken next.
  bool ready = false;
  // The engine has once made it wait for its turn or a lock, and has not begun it since.
  bool postponed = false;
  // Its engine would take no notice if it were told to stop, or would count it as succeeded.
  bool cannot_be_stopped = false;
  // Told to stop. Exit handlers may still run.
  bool stopping = false;
  // The run is stopping, and its exit handlers are stopped too.
  bool terminated = false;
  // A controller other than its engine's runs it, perhaps on another cluster.
  bool managed_elsewhere = false;
  bool ended = false;
  // The run has ended, and its engine can take the same object up again.
  bool can_be_retried = false;
  // The run counts as ended, but a finalizer keeps it, and its engine may go on making pods.
  bool deleting = false;
  // The limit that it is past, in words. None of its steps can start then.
  std::string too_large;
  // The engine keeps its progress where we cannot read it.
  bool status_offloaded = false;
  // How many pods may exist at once, gated ones included.
  std::optional<int> parallelism;
  std::optional<Duration> timeout;
  std::optional<Time> deadline;
  // The engine's default timeout for the whole run, if Gangway keeps it, and when the engine began the run.
  std::optional<Duration> default_timeout;
  std::optional<Time> begun;
  // By Node::path. Empty unless Gangway keeps a default timeout.
  std::map<std::string, StepTimes> step_times;

  // The instances that the engine is done with, whatever their pods still do.
  std::unordered_set<std::string> closed;
  // Those of them whose reports the engine still waits for. The run cannot end until it has them.
  std::vector<std::string> awaited_reports;
  // The UIDs of pods that the engine is replacing under the same instance.
  std::set<std::string> replaced;

  // Parents come before their children. The root is a graph with an empty path.
  std::vector<Node> nodes{Node{.kind = Node::Kind::kGraph}};

  // After put_away(): the run with its tree, if a template's concurrency key may still matter. Otherwise null.
  std::shared_ptr<const Run> with_tree;
  // May be null, and changes no result. The cache hands it from one reading of a large run to the next.
  std::shared_ptr<AntichainMemo> peaks;
  // As Library::allowance.
  std::size_t allowance = SIZE_MAX;

  // These throw InputError past a limit of core/model/run/limits.h, and LargeRun past the allowance.
  NodeId add(NodeId parent, Node node);
  void charge(std::size_t bytes);
  // Call before the work of that many bytes is done, whether or not they are kept.
  void expect(std::size_t bytes) const;
  // Call before the tasks of a graph are read.
  void expect_tasks(std::size_t count) const;
  // Call once, after the last add.
  void seal();
  // Frees the tree of a run that has ended.
  void put_away();
  // For a run whose steps cannot be read.
  void give_up(std::string why);

  const Node& operator[](NodeId id) const { return nodes[static_cast<std::size_t>(id)]; }
  Node& operator[](NodeId id) { return nodes[static_cast<std::size_t>(id)]; }
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes.size()); }
  [[nodiscard]] NodeId find(const std::string& path) const;
  [[nodiscard]] Location locate(const std::string& path) const;
  // The closest node of that kind strictly above `id`.
  [[nodiscard]] NodeId enclosing(NodeId id, Node::Kind kind) const;
  // The items of a loop, or else the node itself. The result may point to `id`.
  [[nodiscard]] std::span<const NodeId> items_of(const NodeId& id) const;
  [[nodiscard]] bool contains(NodeId outer, NodeId inner) const;
  // One step for each distinct template, in and out of exit handlers.
  [[nodiscard]] const std::vector<NodeId>& distinct_steps() const { return distinct_steps_; }

  // Whether reading and planning it take too long for a thread that others wait for.
  [[nodiscard]] bool is_large() const;
  // So many of its pods have started, at least. It is still known once the tree is freed.
  [[nodiscard]] int pods_started() const { return pods_started_; }
  // Whether any template carries a setting that is not inherited.
  [[nodiscard]] bool has_inner_scopes() const { return has_inner_scopes_; }

 private:
  void forget_steps();

  std::unordered_map<std::string, NodeId> by_path_;
  std::vector<NodeId> distinct_steps_;
  std::size_t bytes_ = 0;
  int pods_started_ = 0;
  bool has_inner_scopes_ = false;
};

// Reads what every engine's run has: its name, labels, own settings and our marks. `held` is the engine's own switch.
Run start_run(JsonView object, bool held, std::size_t allowance);

// Where each of `ids` stands among `siblings`, which are in order. Those that are not there are left out.
std::vector<std::size_t> positions_among(std::span<const NodeId> siblings, std::span<const NodeId> ids);

// `pattern` with each `*` replaced by the index at that position in `path`, of which it describes the beginning.
std::string fill_indexes(std::string_view pattern, std::string_view path);
// For people: the names in a path, with the indexes of the loops around it. "/[1].trial(2)[0].train(0)" is
// "trial(2) train(0)". Empty for a run that is one step.
std::string describe_path(std::string_view path);

// The index in the last brackets of `path`.
std::optional<int> last_index(std::string_view path);

}  // namespace gangway
