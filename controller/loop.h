// The reconcile loop: takes a snapshot of each run that has changed, plans it, and carries the plan out.
//
// What it remembers only saves work. Every replica keeps its runs up to date for the webhook; only the leader acts.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/carry_out.h"
#include "controller/observer.h"
#include "controller/work_queue.h"
#include "inventory/inventory.h"
#include "kube/alarm.h"
#include "kube/events.h"

namespace gangway::controller {

// Lives on one thread, until its io_context has stopped.
class Loop {
 public:
  Loop(kube::Client client, Inventory& inventory, kube::Reporter reporter, Observer& observer);

  // For the inventory's listener.
  void notice(const RunKey& key);
  // Call with true only once the caches are in sync. Writes that are under way are not called back.
  void lead(bool leading);

 private:
  struct RunState {
    bool busy = false;
    bool changed = false;
    bool was_cached = false;
    bool gone = false;
    std::optional<Time> missing_since;
    // Leaves a large run's next plan until the thread has had time for others.
    Time not_before;
    std::vector<Expectation> expectations;
    Time expectations_end;
    int failures = 0;
    std::vector<Wait> waits;
  };

  kube::Task<> dispatch();
  kube::Task<> reconcile(RunKey key);
  kube::Task<> act(const RunKey& key, RunState& state);
  kube::Task<> look_for_run(const RunKey& key, RunState& state);
  void schedule(const RunKey& key, Time due);
  bool caches_have_caught_up(const RunKey& key, RunState& state);
  void record_waits(RunState& state, std::vector<Wait> waits);
  void record_shares(const RunKey& key, std::vector<LockShare> shares);
  void report(const RunRef& run, const std::vector<Action>& actions);
  void retry(const RunKey& key, RunState& state, const RunRef& run, const Outcome& outcome);

  kube::Client client_;
  Inventory& inventory_;
  kube::EventRecorder events_;
  Observer& observer_;
  kube::Alarm alarm_;
  WorkQueue queue_;
  std::unordered_map<RunKey, RunState> states_;
  std::map<RunKey, std::vector<LockShare>> shares_;
  bool leading_ = false;
  int busy_ = 0;
};

}  // namespace gangway::controller
