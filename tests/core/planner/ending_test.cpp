#include "core/planner/ending.h"

#include <functional>

#include "tests/catch.h"

namespace gangway {
namespace {

using Kind = Ending::Kind;
using Phase = Pod::Phase;
using State = Work::State;

constexpr Time kDeleted{std::chrono::hours(1)};

// tests/webhooks/endings_test.cpp has every way to stop a pod. These are the cases that hang on more than the pod.
// Unless one says otherwise, a step with default settings is drained, and exits with 0 on SIGTERM.
struct Stopping {
  Pod stored{.deleted_at = kDeleted,
             .kill_at = kDeleted + std::chrono::seconds(30),
             .phase = Phase::kRunning,
             .terminating = true,
             .on_node = true,
             .disruption = Eviction{Cause::kDrained, "node"}};
  Pod written = [this] {
    Pod pod = stored;
    pod.phase = Phase::kSucceeded;
    pod.origin.work = {.state = State::kSucceeded, .successes = 1, .ended = kDeleted};
    return pod;
  }();
  Policy policy;
  bool can_run_again = true;
  bool engine_is_done = false;
  bool run_is_over = false;

  void store_as_failed() {
    stored.phase = Phase::kFailed;
    stored.terminating = false;
    stored.stop = std::make_shared<const Stop>();
  }
};

TEST_CASE("the end of a pod that is being stopped") {
  struct Case {
    std::string name;
    std::function<void(Stopping&)> change;
    Kind kind;
    std::string message;
  };
  const std::string drained = "Drained from its node: node";
  const std::vector<Case> cases{
      {"is hidden", [](Stopping&) {}, Kind::kHidden, drained},
      {"shows no container's end before the last", [](Stopping& s) { s.written.phase = Phase::kRunning; },
       Kind::kUnchanged},
      {"is a failure where the step cannot run again", [](Stopping& s) { s.can_run_again = false; }, Kind::kFailed,
       drained},
      {"is a failure if one container had failed, and another was still at work",
       [](Stopping& s) { s.stored.origin.work = {.state = State::kFailed, .goes_on = true}; }, Kind::kFailed, drained},
      {"is hidden up to max-requeues", [](Stopping& s) { s.policy.max_requeues = 1; }, Kind::kHidden, drained},
      {"is a failure past them", [](Stopping& s) { s.policy.max_requeues = s.written.requeues.all = 1; }, Kind::kFailed,
       drained + "; not queued again, since gangway.dev/max-requeues is 1"},
      {"is hidden after any number of preemptions",
       [](Stopping& s) { s.written.requeues = {.all = 1000, .losses = 4}; }, Kind::kHidden, drained},
      {"is a failure after five losses", [](Stopping& s) { s.written.requeues = {.all = 5, .losses = 5}; },
       Kind::kFailed,
       drained + "; not queued again, since it has been disrupted 6 times, and gangway.dev/max-requeues is not set"},
      {"is hidden after those if the queue caused it",
       [](Stopping& s) {
         s.written.requeues = {.all = 5, .losses = 5};
         s.written.eviction = Eviction{Cause::kPreempted, "why"};
       },
       Kind::kHidden, "Evicted by Kueue: why"},
      {"is hidden if a forced deletion has moved the time of the stop",
       [](Stopping& s) { s.written.kill_at = s.written.deleted_at = kDeleted + std::chrono::seconds(10); },
       Kind::kHidden, drained},
      {"is hidden if the stop cut short the saving of outputs",
       [](Stopping& s) {
         s.stored.origin.work.state = State::kSucceeded;
         s.written.phase = Phase::kFailed;
       },
       Kind::kHidden, drained},
      {"stays hidden when the kubelet writes again",
       [](Stopping& s) {
         s.stored.phase = Phase::kFailed;
         s.stored.end_hidden = true;
       },
       Kind::kUnchanged},
      {"stays a failure too", [](Stopping& s) { s.store_as_failed(); }, Kind::kUnchanged},
      {"also once its engine has read it, while Kueue would count a success",
       [](Stopping& s) {
         s.store_as_failed();
         s.engine_is_done = true;
       },
       Kind::kUnchanged},
      {"is the kubelet's own once its run is over",
       [](Stopping& s) {
         s.store_as_failed();
         s.engine_is_done = s.run_is_over = true;
       },
       Kind::kAsWritten},
      {"is not stored for a pod that had no node", [](Stopping& s) { s.written.on_node = false; }, Kind::kUnchanged},
      {"is its own until it is deleted", [](Stopping& s) { s.written.disruption.reset(); }, Kind::kAsWritten},
      {"is its own for a helper", [](Stopping& s) { s.written.origin.helper = true; }, Kind::kAsWritten},
  };
  for (const Case& each : cases) {
    CAPTURE(each.name);
    Stopping s;
    each.change(s);
    const Ending ending =
        decide_ending({s.stored, s.written, s.policy, s.can_run_again, false, s.engine_is_done, s.run_is_over});
    CHECK(ending.kind == each.kind);
    CHECK(ending.stop.value_or(Stop()).message == each.message);
  }
}

}  // namespace
}  // namespace gangway
