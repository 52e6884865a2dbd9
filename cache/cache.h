// What Gangway knows of a cluster, folded from its objects. No I/O: watches, lists and files all feed it.
//
// One thread changes it, and may read it freely. Any other thread holds `read_lock()` while it reads. Objects are
// digested before the lock is taken, so a reader never waits for a large one.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cache/sources.h"
#include "model/engine.h"
#include "model/policy.h"
#include "model/queues.h"
#include "planner/plan.h"

namespace gangway {

// "<namespace>/<run tag>". It can be told from a run, from its pods, and from the names of its Workloads.
using RunKey = std::string;
RunKey run_key(const RunRef& run);
// "<namespace>/<name>"
std::string object_key(JsonView object);

class Cache final : public Library {
 public:
  // Is told each run whose plan may have changed.
  using Listener = std::function<void(const RunKey&)>;
  explicit Cache(Listener listener = {}) : listener_(std::move(listener)) {}

  void configure(Config config);
  void set_schedulers(std::map<Placement, std::string> schedulers);
  void set_most_pod_sets(std::optional<std::size_t> most);
  // It is fed from a few files, so what it lacks may well exist.
  void set_partial() { partial_ = true; }
  // An object that was added or changed.
  void apply(const Source& source, JsonView object);
  void forget(const Source& source, const std::string& key);
  // Reads the run again if something that it refers to has changed since.
  void refresh(const RunKey& key);

  [[nodiscard]] std::shared_lock<std::shared_mutex> read_lock() const { return std::shared_lock(mutex_); }

  [[nodiscard]] std::vector<std::string> keys(const Source& source) const;
  // The resourceVersion of the object as last applied.
  [[nodiscard]] std::optional<std::string> version_of(const Source& source, const std::string& key) const;

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Queues& queues() const { return queues_; }
  [[nodiscard]] bool partial() const { return partial_; }
  // Each is null for an object that is not known.
  [[nodiscard]] const Namespace* find_namespace(std::string_view name) const;
  [[nodiscard]] const Run* find_run(const RunKey& key) const;
  [[nodiscard]] const Pod* find_pod(const std::string& uid) const;
  // The Workload of the pod's group, or the pod's own.
  [[nodiscard]] const Workload* workload_of(const Pod& pod) const;
  [[nodiscard]] const Workload* find_workload(std::string_view ns, std::string_view name) const;
  // How many pods of a group are Pod::present, and how many Pod::started.
  struct GroupCount {
    int present = 0;
    int started = 0;
  };
  [[nodiscard]] GroupCount count_group(std::string_view ns, std::string_view group) const;
  // Kueue has preempted pods for the Workload, and some of their containers still run.
  [[nodiscard]] bool awaits_victims(const Workload& workload) const { return victims_.contains(workload.uid); }
  [[nodiscard]] Site site(std::string_view ns) const;

  // Every run that is known, or of which something is left.
  [[nodiscard]] std::vector<RunKey> run_keys() const;
  [[nodiscard]] bool knows(const RunKey& key) const { return runs_.contains(key); }
  // Only for the thread that makes the changes, and valid until its next one.
  [[nodiscard]] Snapshot snapshot(const RunKey& key) const;

  [[nodiscard]] Document find(std::string_view kind, std::string_view ns, std::string_view name) const override;
  [[nodiscard]] std::vector<Document> parts(const RunRef& run) const override;

 private:
  struct Known {
    std::string uid;
    std::string version;
    RunKey run;
  };

  // Other threads read only `run` and `parts`, so the rest changes without the lock.
  struct RunEntry {
    std::unique_ptr<const Run> run;
    // Kept only while the run depends on other objects, to read it again when they change.
    Document source;
    const Engine* engine = nullptr;
    std::set<std::string> references;
    bool stale = false;
    // Its namespace has not opted in, so its tree is not kept.
    bool dormant = false;
    std::map<std::string, Document> parts;
    std::set<const Pod*> pods;
    std::set<std::string> workloads;
  };

  using Lock = std::unique_lock<std::shared_mutex>;

  RunKey apply_run(const Source& source, JsonView object);
  void read_run(const RunKey& key, const Engine& engine, JsonView object);
  [[nodiscard]] bool is_of_interest(const RunKey& key) const;
  RunKey apply_pod(JsonView object);
  RunKey apply_workload(JsonView object);
  RunEntry& entry_of(const RunKey& key);
  // For each of these, null or nothing removes the object.
  void set_pod(const std::string& uid, std::unique_ptr<const Pod> pod);
  void set_workload(const std::string& key, std::unique_ptr<const Workload> workload);
  void set_template(const std::string& key, Document document);
  void set_namespace(const std::string& name, std::optional<Namespace> ns);
  void set_queue_object(Source::Role role, const std::string& key, JsonView object);
  void count_victim(const Pod* pod, int change);
  void touch(const RunKey& key);
  void touch_owners(const Workload& workload);
  void touch_all(std::string_view prefix = "");

  Listener listener_;
  mutable std::shared_mutex mutex_;
  std::map<const Source*, std::unordered_map<std::string, Known>> known_;

  bool partial_ = false;
  Config config_;
  Queues queues_;
  std::map<std::string, Namespace, std::less<>> namespaces_;
  // By "<kind>/<namespace>/<name>".
  std::unordered_map<std::string, Document> templates_;
  std::map<RunKey, RunEntry> runs_;
  // By UID. A key points into its pod.
  std::unordered_map<std::string_view, std::unique_ptr<const Pod>> pods_;
  // These two by "<namespace>/<name>".
  std::unordered_map<std::string, std::unique_ptr<const Workload>> workloads_;
  std::unordered_map<std::string, GroupCount> groups_;
  // How many preempted pods are still stopping, by the UID of the Workload that is to have their quota.
  std::unordered_map<std::string, int> victims_;
  // The Workload that a pod on its own owns, by the pod's UID.
  std::unordered_map<std::string, std::string> workload_by_pod_;
};

}  // namespace gangway
