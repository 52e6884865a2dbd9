// What Gangway knows of a cluster, folded from its objects. No I/O: watches, lists and files all feed it.
//
// One thread changes it, and may read it freely. Any other thread holds `read_lock()` while it reads, or uses a
// CacheReader. Objects are digested before the lock is taken, so a reader never waits for a large one.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/cache/site_copy.h"
#include "core/cache/sources.h"
#include "core/model/kueue/queues.h"
#include "core/model/kueue/usage.h"
#include "core/model/run/engine.h"
#include "core/model/run/run_key.h"
#include "core/model/settings/policy.h"
#include "core/planner/plan.h"

namespace gangway {

// "<namespace>/<name>"
std::string object_key(JsonView object);

// A Snapshot that stays valid while the cache changes. Any thread may read it, but only the cache's may drop it.
struct LastingSnapshot {
  SiteCopy site;
  // The objects that have left the cache since.
  std::shared_ptr<std::vector<std::shared_ptr<const void>>> kept;
  std::optional<Snapshot> snapshot;
};

class Cache final : public Library {
 public:
  // Is told each run whose plan may have changed.
  using Listener = std::function<void(const RunKey&)>;
  explicit Cache(Listener listener = {}) : listener_(std::move(listener)) {}

  // `listener` is told each ClusterQueue that has changed, or whose usage has.
  void follow_queues(std::function<void(const std::string&)> listener) { queue_listener_ = std::move(listener); }

  void configure(Config config);
  void set_schedulers(std::map<Placement, std::string> schedulers);
  void set_most_pod_sets(std::optional<std::size_t> most);
  // The cache is fed from a few files, so what it lacks may well exist.
  void set_partial() { partial_ = true; }
  // A failed run's parts can come after it. From now on they are kept, so that RunResult has all its failed steps.
  void follow_failures() { follows_failures_ = true; }
  // Calls `work` on another thread, in the turn of the namespace, and then `then` on the cache's.
  using Background = std::function<void(const std::string& ns, std::function<void()> work, std::function<void()> then)>;
  // From now on a large run is read there, and the listener is told when that is done.
  void read_large_runs_in(Background background) { background_ = std::move(background); }
  // An object that was added or changed.
  void apply(const Source& source, JsonView object);
  void forget(const Source& source, const std::string& key);
  // Keeps nothing of the object but the quota that it holds.
  void leave_out(const Source& source, JsonView object);
  // Reads the run again if something that it refers to has changed since.
  void refresh(const RunKey& key);

  [[nodiscard]] std::shared_lock<std::shared_mutex> read_lock() const { return std::shared_lock(mutex_); }

  [[nodiscard]] std::vector<std::string> keys(const Source& source) const;
  // The resourceVersion of the object as last applied, or of a run as last read.
  [[nodiscard]] std::optional<std::string> version_of(const Source& source, const std::string& key) const;

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Queues& queues() const { return queues_; }
  [[nodiscard]] const Usage& usage() const { return usage_; }
  // Each LocalQueue's mark::kDailyUsage, by "<namespace>/<name>". Only for the thread that makes the changes.
  [[nodiscard]] const std::map<std::string, std::string>& daily_usage() const { return daily_usage_; }
  [[nodiscard]] bool partial() const { return partial_; }
  // Each is null for an object that is not known.
  [[nodiscard]] const Namespace* find_namespace(std::string_view name) const;
  [[nodiscard]] const Run* find_run(const RunKey& key) const;
  // These two outlive the lock. The second takes time by the number of runs in the namespace.
  [[nodiscard]] std::shared_ptr<const Run> share_run(const RunKey& key) const;
  [[nodiscard]] std::shared_ptr<const Run> share_run(std::string_view ns, std::string_view kind,
                                                     std::string_view name) const;
  // Some run that began under Gangway has not ended.
  [[nodiscard]] bool has_runs_under_way(std::string_view ns) const;
  [[nodiscard]] std::vector<std::shared_ptr<const Run>> ended_runs(std::string_view ns) const;
  [[nodiscard]] const Pod* find_pod(const std::string& uid) const;
  // The Workload of the pod's group, or the pod's own.
  [[nodiscard]] const Workload* workload_of(const Pod& pod) const;
  [[nodiscard]] const Workload* find_workload(std::string_view ns, std::string_view name) const;
  // Those of ours that have no owner, and those of single steps that Kueue's finalizer keeps though their pods are
  // gone. Only for the thread that makes the changes.
  [[nodiscard]] std::vector<const Workload*> orphaned_workloads() const;
  // Those of single steps whose pods have been made again under the same name, and which the garbage collector has
  // not begun to delete. For the same thread.
  [[nodiscard]] std::vector<const Workload*> outdated_workloads(Time now) const;
  // How many pods of a group are Pod::present, and how many Pod::started.
  struct GroupCount {
    int present = 0;
    int started = 0;
  };
  [[nodiscard]] GroupCount count_group(std::string_view ns, std::string_view group) const;
  // Nothing waits in the line behind that LocalQueue: it has room for these pods, and for all that are gated.
  [[nodiscard]] bool has_room_for_all(std::string_view ns, std::string_view local_queue, const PodSet& pods) const;
  // Kueue has preempted pods for the Workload, and some of their containers still run.
  [[nodiscard]] bool awaits_victims(const Workload& workload) const { return victims_.contains(workload.uid); }
  [[nodiscard]] Site site(std::string_view ns) const;
  [[nodiscard]] SiteCopy copy_site(std::string_view ns) const;

  // The slots that its maker holds for a run, which need not be cached yet.
  [[nodiscard]] Resources lent_to(const Run& run) const;

  // Every run that is known, or of which something is left.
  [[nodiscard]] std::vector<RunKey> run_keys() const;
  [[nodiscard]] bool knows(const RunKey& key) const { return runs_.contains(key); }
  // Only for the thread that makes the changes, and valid until its next one.
  [[nodiscard]] Snapshot snapshot(const RunKey& key) const { return snapshot_at(site(namespace_of(key)), key); }
  std::unique_ptr<LastingSnapshot> lasting_snapshot(const RunKey& key);
  // These two are for the thread that makes the changes. The second takes a run's metadata.
  [[nodiscard]] bool is_being_read(const RunKey& key) const;
  [[nodiscard]] bool has_read(const Source& source, JsonView run) const;
  // The latest Run::submitted that has been seen.
  [[nodiscard]] Time last_submission() const { return last_submission_; }
  // Planning it takes too long for a thread that other runs wait for.
  [[nodiscard]] bool is_large(const RunKey& key) const;

  [[nodiscard]] Document find(std::string_view kind, std::string_view ns, std::string_view name) const override;
  [[nodiscard]] std::vector<Document> parts(const RunRef& run) const override;

 private:
  struct Known {
    std::string uid;
    std::string version;
    // Empty for a pod, which names its run itself, and of which there are most.
    RunKey run;
  };

  // Other threads read only `run`, `parts` and `slots`, so the rest changes without the lock.
  struct RunEntry {
    std::shared_ptr<const Run> run;
    // Kept while it is yet to be read, or depends on other objects, to read it again when they change.
    Document source;
    const Engine* engine = nullptr;
    std::set<std::string> references;
    bool stale = false;
    bool being_read = false;
    std::map<std::string, Document> parts;
    std::set<const Pod*> pods;
    std::set<std::string> workloads;
    // The run's Workloads for slots.
    std::set<const Workload*> slots;
    // The run that started it, and those that it has started.
    RunKey maker;
    std::optional<std::string> makers_step;
    std::set<RunKey> children;
  };

  struct Loan {
    const Workload* slot;
    Resources amounts;
  };

  struct Reading;
  using Lock = std::unique_lock<std::shared_mutex>;

  RunKey apply_run(const Source& source, JsonView object);
  [[nodiscard]] bool wants_parts(const Run* run) const;
  [[nodiscard]] bool reads_in_background(const RunEntry& entry) const;
  // False if the run turns out to be too large for that.
  bool read_now(const RunKey& key, JsonView object);
  void read_in_background(const RunKey& key);
  void take_reading(const RunKey& key, Reading reading);
  RunKey apply_pod(JsonView object);
  RunKey apply_workload(JsonView object);
  // Absent for a Workload that is gone.
  void count_usage(const std::string& key, JsonView workload);
  void drop(const Source& source, const std::string& key);
  RunEntry& entry_of(const RunKey& key);
  void erase_if_empty(const RunKey& key);
  // For each of these, null or nothing removes the object.
  void set_run(RunEntry& entry, std::shared_ptr<const Run> run);
  void set_pod(const std::string& uid, std::unique_ptr<const Pod> pod);
  void set_workload(const std::string& key, std::unique_ptr<const Workload> workload);
  void set_template(const std::string& key, Document document);
  void set_namespace(const std::string& name, std::optional<Namespace> ns);
  void set_limit_range(const std::string& key, std::optional<LimitRange> range);
  void set_queue_object(Source::Role role, const std::string& key, JsonView object);
  // Call with each object that leaves the cache.
  void keep_for_snapshots(const std::shared_ptr<const void>& object);
  [[nodiscard]] Snapshot snapshot_at(const Site& site, const RunKey& key) const;
  // These two are called with the lock held.
  void count_backlog(const Pod* pod, int change);
  void count_backlog(const Workload* workload, int change);
  void learn_charge(const Workload& workload);
  void count_victim(const Pod* pod, int change);
  void find_preemptors(Snapshot& snapshot) const;
  void set_maker(const RunKey& key, RunKey maker);
  [[nodiscard]] std::vector<const RunEntry*> ancestors_of(const Run& run) const;
  [[nodiscard]] std::vector<Loan> loans_to(const Run& run) const;
  void find_borrowed(const RunEntry& entry, int depth, std::set<std::string>& borrowed) const;
  [[nodiscard]] Family family_of(const RunEntry& entry) const;
  [[nodiscard]] bool holds_quota(const RunEntry& entry) const;
  void add_offspring(const RunEntry& entry, int depth, Child& child) const;
  [[nodiscard]] int count_live_pods(const std::string& ns) const;
  void touch(const RunKey& key);
  // With the runs whose plans depend on an object of that role.
  void touch_family(const RunKey& key, Source::Role role);
  void touch_descendants(const RunKey& key, int depth = 0);
  void touch_ancestors(const RunKey& key);
  void touch_owners(const Workload& workload);
  void touch_all(std::string_view prefix = "");

  Listener listener_;
  std::function<void(const std::string&)> queue_listener_;
  Background background_;
  std::vector<std::weak_ptr<std::vector<std::shared_ptr<const void>>>> kept_;
  mutable std::shared_mutex mutex_;
  std::map<const Source*, std::unordered_map<std::string, Known>> known_;

  bool partial_ = false;
  bool follows_failures_ = false;
  Config config_;
  Queues queues_;
  Usage usage_;
  std::map<std::string, std::string> daily_usage_;
  // A copy of those two, made by the first reader that needs one.
  mutable std::shared_ptr<const SiteCopy::ClusterWide> cluster_wide_;
  mutable std::mutex copying_;
  bool copy_has_old_usage_ = false;
  std::map<std::string, Namespace, std::less<>> namespaces_;
  // By "<namespace>/<name>", and then merged by namespace.
  std::map<std::string, LimitRange> limit_ranges_;
  std::map<std::string, LimitRange, std::less<>> limits_;
  // By "<kind>/<namespace>/<name>".
  std::unordered_map<std::string, Document> templates_;
  std::uint64_t template_changes_ = 0;
  std::map<RunKey, RunEntry> runs_;
  Time last_submission_;
  // By UID. A key points into its pod.
  std::unordered_map<std::string_view, std::unique_ptr<const Pod>> pods_;
  // These two by "<namespace>/<name>".
  std::unordered_map<std::string, std::unique_ptr<const Workload>> workloads_;
  std::unordered_map<std::string, GroupCount> groups_;
  // What the gated pods of each namespace request, and how many of Gangway's Workloads Kueue has refused in each
  // LocalQueue.
  std::map<std::string, Resources, std::less<>> gated_;
  std::map<std::pair<std::string, std::string>, int> refused_;
  // How many preempted pods are still stopping, by the UID of the Workload that is to have their quota.
  std::unordered_map<std::string, int> victims_;
  // The Workload that a pod on its own owns, by the pod's UID.
  std::unordered_map<std::string, std::string> workload_by_pod_;
  // The keys of those that are Gangway's, and are being deleted.
  std::set<std::string> leaving_;
  // By the key of a single step's Workload: the name of its pod, if that was not in the cache at the last change.
  std::map<std::string, std::string> missing_pods_;
};

// The entries of a map whose keys are "<namespace>/...". The digit 0 is the character that follows the slash.
template <class Map>
auto in_namespace(const Map& map, std::string_view ns) {
  return std::ranges::subrange(map.lower_bound(std::string(ns) + '/'), map.lower_bound(std::string(ns) + '0'));
}

}  // namespace gangway
