// The reconcile loop: takes a snapshot of each run that has changed, plans it, and carries the plan out.
//
// What it remembers only saves work. Every replica keeps its runs up to date for the webhook; only the leader acts.
#pragma once

#include <atomic>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/cache/cache.h"
#include "core/planner/meter.h"
#include "kube/client/alarm.h"
#include "server/controller/bookkeeper.h"
#include "server/controller/carry_out.h"
#include "server/controller/coordinator_driver.h"
#include "server/controller/observer.h"
#include "server/controller/queue_faults.h"
#include "server/controller/work_queue.h"

namespace gangway::controller {

// Lives on the environment's one thread, until its io_context has stopped.
class Loop {
 public:
  Loop(Environment& environment, Cache& cache, Observer& observer);

  // Calls start_due_runs whenever there is something to do. It never returns.
  kube::Task<> run();
  // Returns when more will be due.
  std::optional<Instant> start_due_runs();

  // For the cache's listener.
  void notice(const RunKey& key);
  // Call with true only once the caches are in sync. After false, writes that were sent already still arrive.
  void lead(bool leading);

  // Stops planning, and writes the usage that the next leader could not find out. Call before giving up the Lease.
  kube::Task<> hand_over();
  // The thread has not come round to the loop for a minute. Safe from any thread.
  [[nodiscard]] bool is_stuck() const;

 private:
  struct RunState {
    // A plan for it is being carried out, and the run has changed since that plan was made.
    bool busy = false;
    bool changed = false;
    // The run is one of the few runs that are worked on at once.
    bool has_place = false;
    bool was_cached = false;
    // The API server has said that it does not exist.
    bool gone = false;
    std::optional<Instant> missing_since;
    // A large run is not planned again until the thread has had time for others.
    Instant not_before;
    // The cache must show these writes before the next plan.
    std::vector<Expectation> expectations;
    Instant expected_since;
    // Plans in a row that failed, and how many of the last failed on `failing_request`.
    int failures = 0;
    int repeats = 0;
    std::string failing_request;
    std::vector<Wait> waits;
    // As Snapshot::refusals.
    std::map<std::string, std::string> refusals;
    // Null unless the run is to get a receipt.
    std::unique_ptr<Meter> meter;
  };

  struct Planned {
    Plan plan;
    Context context;
    Time at;
    Instant::duration took{};
  };

  void start_plans();
  void notice_queue(const std::string& cluster_queue);
  kube::Task<> reconcile(RunKey key);
  void pass_over(const RunKey& key);
  void give_up_place(RunState& state);
  [[nodiscard]] Planned plan_from(Snapshot& snapshot, const RunKey& key, std::unique_ptr<Meter>& meter,
                                  Time led_since) const;
  kube::Task<Planned> make_plan(const RunKey& key, RunState& state);
  kube::Task<> act(const RunKey& key, RunState& state);
  kube::Task<> look_for_run(const RunKey& key, RunState& state);
  void schedule(const RunKey& key, Instant due);
  bool caches_have_caught_up(const RunKey& key, RunState& state);
  // No plan for the run is being carried out, and the cache shows what the last one wrote.
  bool has_settled(const RunKey& key);
  void record_waits(RunState& state, std::vector<Wait> waits);
  void record_absence(const RunKey& key, RunState& state);
  void report_costs(const RunKey& key, Meter& meter);
  void read_and_close_meter(const RunKey& key, RunState& state);
  void close_meter(const RunKey& key, RunState& state);
  // Returns the namespaces that have any.
  std::set<std::string> read_meters();
  void report(RunState& state, const RunRef& run, const std::vector<Action>& actions, const Outcome& outcome);
  void retry(const RunKey& key, RunState& state, const RunRef& run, const Failure& failure);
  [[nodiscard]] Instant now() const { return environment_.steady_time(); }

  Environment& environment_;
  Cache& cache_;
  Observer& observer_;
  kube::Alarm alarm_;
  WorkQueue queue_;
  std::unordered_map<RunKey, RunState> states_;
  Coordinator coordinator_;
  CoordinatorDriver driver_;
  Bookkeeper bookkeeper_;
  QueueFaultReporter queue_faults_;
  std::atomic<Instant> last_turn_;
  Writers writers_;
  int places_taken_ = 0;
  bool is_handing_over_ = false;
  Time led_since_;
  Instant next_meter_reading_;
  Instant next_look_for_orphans_;
};

}  // namespace gangway::controller
