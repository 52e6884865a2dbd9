// The reconcile loop: takes a snapshot of each run that has changed, plans it, and carries the plan out.
//
// What it remembers only saves work. Every replica keeps its runs up to date for the webhook; only the leader acts.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "cache/cache.h"
#include "controller/carry_out.h"
#include "controller/observer.h"
#include "controller/work_queue.h"
#include "kube/alarm.h"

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

  // The thread has not come round to the loop for a minute. Safe from any thread.
  [[nodiscard]] bool is_stuck() const;

 private:
  struct RunState {
    // A plan for it is being carried out, and the run has changed since that plan was made.
    bool busy = false;
    bool changed = false;
    bool was_cached = false;
    // The API server has said that it does not exist.
    bool gone = false;
    std::optional<Instant> missing_since;
    // A large run is not planned again until the thread has had time for others.
    Instant not_before;
    // The cache must show these writes before the next plan, unless it takes longer than `expectations_end`.
    std::vector<Expectation> expectations;
    Instant expectations_end;
    // Plans in a row that failed, and how many of the last failed on `failing_request`.
    int failures = 0;
    int repeats = 0;
    std::string failing_request;
    std::vector<Wait> waits;
  };

  kube::Task<> reconcile(RunKey key);
  kube::Task<> act(const RunKey& key, RunState& state);
  kube::Task<> look_for_run(const RunKey& key, RunState& state);
  void schedule(const RunKey& key, Instant due);
  bool caches_have_caught_up(const RunKey& key, RunState& state);
  void record_waits(RunState& state, std::vector<Wait> waits);
  void record_shares(const RunKey& key, std::vector<LockShare> shares);
  void report(const RunRef& run, const std::vector<Action>& actions, const Outcome& outcome);
  void retry(const RunKey& key, RunState& state, const RunRef& run, const Failure& failure);
  [[nodiscard]] Instant now() const { return environment_.steady_time(); }

  Environment& environment_;
  Cache& cache_;
  Observer& observer_;
  kube::Alarm alarm_;
  WorkQueue queue_;
  std::unordered_map<RunKey, RunState> states_;
  std::map<RunKey, std::vector<LockShare>> shares_;
  std::atomic<Instant> last_turn_;
  bool leading_ = false;
  int busy_ = 0;
};

}  // namespace gangway::controller
