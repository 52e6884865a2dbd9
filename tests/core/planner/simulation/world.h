// A cluster in miniature for the property test of the planner and the Coordinator. Several runs share queues, slots,
// keys and mutexes, while an engine, Kueue, a kubelet and Gangway each move one small step at a time, in a random
// order.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/coordinator/protocol.h"
#include "core/model/run/run.h"
#include "core/planner/plan.h"
#include "tests/core/planner/simulation/choices.h"

namespace gangway::simulation {

// In each ClusterQueue. Every step asks for one.
inline constexpr std::size_t kCpus = 5;

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}
  int below(std::size_t bound) { return static_cast<int>(engine_() % bound); }
  bool one_in(std::size_t bound) { return below(bound) == 0; }

 private:
  std::mt19937 engine_;
};

// A promise was broken.
class Violation : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

// Objects by name, as the API server has them and as a cache that lags behind it has them.
template <class Object>
class Store {
 public:
  std::map<std::string, Object> truth;
  std::map<std::string, Object> cache;

  // Is told each name that has changed in `cache`.
  std::function<void(const std::string&)> on_delivery;

  // After every change to `truth`.
  void publish(const std::string& name) {
    const auto found = truth.find(name);
    ++published_;
    if (found != truth.end()) found->second.version = std::to_string(published_);
    log_.emplace_back(name, found == truth.end() ? std::nullopt : std::optional(found->second));
  }

  void deliver(std::size_t count) {
    for (; count > 0 && !log_.empty(); --count, log_.pop_front()) {
      cache.erase(log_.front().first);
      if (auto& object = log_.front().second) cache.emplace(log_.front().first, std::move(*object));
      owed_ -= owed_ > 0 ? 1 : 0;
      on_delivery(log_.front().first);
    }
  }

  // Gangway has written, and plans again only once its cache shows all that has happened so far.
  void expect() { owed_ = log_.size(); }
  [[nodiscard]] bool has_caught_up() const { return owed_ == 0; }

  [[nodiscard]] int writes() const { return published_; }
  Object* find(const std::string& name) { return truth.contains(name) ? &truth.at(name) : nullptr; }

 private:
  std::deque<std::pair<std::string, std::optional<Object>>> log_;
  std::size_t owed_ = 0;
  int published_ = 0;
};

// What an engine keeps to itself about a run.
struct Script {
  // With every loop unrolled, and ahead of what the engine has recorded.
  Run run;
  std::set<NodeId> late_loops;
  std::set<NodeId> skipped;
  std::map<NodeId, int> attempts;
  // The UID of each step's last pod.
  std::map<NodeId, std::string> last_pod;
  // What each member of an elastic gang was first told.
  std::map<NodeId, Labels> told;
  int retries = 0;
  // The engine's mutex on the run as a whole, if it has one.
  std::string mutex;
  // The run that has started it, and the step there that waits for it.
  std::string maker;
  NodeId launcher = kNoNode;
  bool has_daemon = false;
  bool daemon_has_run = false;

  [[nodiscard]] std::string child() const { return run.ref.name + "-child"; }
};

struct World {
  // `its_choices` decide what there is, and `schedule` the order in which things happen.
  World(Choices its_choices, std::uint32_t schedule);

  Choices choices;
  Dice dice;
  Time now{std::chrono::hours(1)};
  // While this lasts, pods and requests fail.
  bool stormy = false;
  Config config;
  Namespace ns{.mode = Mode::kOn};
  Queues queues;
  Resources quota;
  Store<Run> runs;
  Store<Pod> pods;
  Store<Workload> workloads;
  std::map<keys::KeyId, keys::Lease> leases;
  std::map<std::string, Script> scripts;
  // The run that each pod or Workload is or was for, by name.
  std::map<std::string, std::string> run_of;
  // The run and the node that hold each of the engine's mutexes, by "<namespace>/<mutex>".
  std::map<std::string, std::pair<std::string, NodeId>> mutexes;
  // The UIDs of the daemons' pods that the engine has shut down.
  std::set<std::string> shut_down;
  // How many pods have been enqueued in each pod group.
  std::map<std::string, int> ever_joined;
  // The UIDs of pods whose work was cut short, and of those among them whose end the hook has hidden.
  std::set<std::string> cut_short;
  std::set<std::string> hidden;
  // The UIDs of the seats that have paid for a step.
  std::set<std::string> used_seats;
  // How often each kind of thing happened, to show that the test reaches it.
  std::map<std::string, int> seen;

  [[nodiscard]] Site site() const { return {config, ns, Site::kNoLimits, queues}; }
  std::string new_uid() { return "uid-" + std::to_string(++uids_); }
  [[nodiscard]] std::vector<Pod*> pods_where(const std::function<bool(const Pod&)>& holds);
  void delete_pod(Pod& pod, Cause cause = Cause::kDeleted);
  // Publishes a change to a pod, which may let its deletion finish.
  void save(Pod& pod);
  // Publishes a change to a Workload, or its deletion.
  void save_workload(const std::string& name);
  [[nodiscard]] int writes() const { return runs.writes() + pods.writes() + workloads.writes(); }
  [[nodiscard]] const std::string& cluster_queue_of(const Workload& workload) const {
    return queues.find_local(workload.ns, workload.queue)->cluster_queue;
  }

 private:
  int uids_ = 0;
};

// author.cpp
void write_random_run(World& world, Script& script);

// engine.cpp. `maker` is the run whose step `launcher` starts this one.
void submit_run(World& world, const std::string& name, const Script* maker = nullptr, NodeId launcher = kNoNode);
void move_engine(World& world, const std::string& run_name);

// cluster.cpp
void move_kueue(World& world);
void move_kubelet(World& world);
void collect_garbage(World& world);
// What can go wrong, apart from a pod's failure.
inline const std::vector<std::string> kDisturbances{"evictions", "deleted pods", "pauses", "edits and stops"};
void disturb(World& world, const std::set<std::string>& allowed);
const Workload* workload_of(const std::map<std::string, Workload>& workloads, const Pod& pod);

// gangway.cpp
// False where the API server would refuse. `version` is that of the run when it was planned.
bool carry_out(World& world, const RunRef& run, const std::string& version, const Action& action);
void admit_run(World& world, const Script& script, Run& run);
// False if the webhook refuses the pod for now.
bool admit_pod(World& world, Pod& pod);
void ungate_with_kueue(World& world, Pod& pod);
// The kubelet's last write, through the hook.
void report_end(World& world, Pod& pod, Pod::Phase phase);

// promises.cpp. Each throws a Violation.
void check_ungating(World& world, const Pod& pod);
// `pod_uid` is the step's last pod, which may be gone.
void check_end_of_step(World& world, const std::string& pod_uid, Progress progress);
void check_always(World& world);
// Once nothing has been written for some seconds.
void check_at_rest(World& world);
// For a run that is failed to break a circle.
void check_circle(World& world, const std::string& run_name, const std::string& circle);
void check_reasons(const Snapshot& snapshot, const Plan& plan);
// Empty once everything has ended and nothing is left.
std::string find_leak(World& world);

}  // namespace gangway::simulation
