#include "planner/ending.h"

#include <functional>

#include "tests/catch.h"

namespace gangway {
namespace {

using Kind = Ending::Kind;
using Phase = Pod::Phase;
using State = Work::State;

constexpr Time kDeleted{std::chrono::hours(1)};

// Unless a case says otherwise: a step with `retry` is drained, and exits with 0 on SIGTERM.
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
    pod.origin.work = {State::kSucceeded, kDeleted};
    return pod;
  }();
  Policy policy{.on_eviction = OnEviction::kRetry};
  bool can_run_again = true;

  void evict_by_kubelet() {
    stored.terminating = written.terminating = false;
    written.disruption = Eviction{Cause::kEvictedByKubelet, "low on memory"};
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
  const std::string again = drained + " (gangway: queue again)";
  const std::vector<Case> cases{
      {"is hidden", [](Stopping&) {}, Kind::kHidden, again},
      {"whatever the exit code", [](Stopping& s) { s.written.phase = Phase::kFailed; }, Kind::kHidden, again},
      {"shows no container's end before the last", [](Stopping& s) { s.written.phase = Phase::kRunning; },
       Kind::kUnchanged},
      {"is a failure without retry", [](Stopping& s) { s.policy = {}; }, Kind::kFailed, drained},
      {"is a failure where the step cannot run again", [](Stopping& s) { s.can_run_again = false; }, Kind::kFailed,
       drained},
      {"is hidden up to max-requeues", [](Stopping& s) { s.policy.max_requeues = 1; }, Kind::kHidden, again},
      {"is a failure past them", [](Stopping& s) { s.policy.max_requeues = s.written.requeues = 1; }, Kind::kFailed,
       drained + "; not queued again, since gangway.dev/max-requeues is 1"},
      {"is a failure after a time limit",
       [](Stopping& s) {
         s.written.eviction = Eviction{Cause::kTimeLimit, "why"};
       },
       Kind::kFailed, "Ran out of time: why"},
      {"has the message that we stopped it with", [](Stopping& s) { s.written.stopped = "Stopped with its gang: why"; },
       Kind::kFailed, "Stopped with its gang: why"},
      {"is a success that was stored before the stop",
       [](Stopping& s) { s.stored.origin.work.state = State::kSucceeded; }, Kind::kSucceeded},
      {"is a success that the kubelet reports late",
       [](Stopping& s) { s.written.origin.work.ended = kDeleted - std::chrono::seconds(2); }, Kind::kSucceeded},
      {"is hidden if only the clocks could say so",
       [](Stopping& s) { s.written.origin.work.ended = kDeleted - std::chrono::seconds(1); }, Kind::kHidden, again},
      {"is hidden if a forced deletion has moved the time of the stop",
       [](Stopping& s) { s.written.kill_at = s.written.deleted_at = kDeleted + std::chrono::seconds(10); },
       Kind::kHidden, again},
      {"is hidden if the stop cut short the saving of outputs",
       [](Stopping& s) {
         s.stored.origin.work.state = State::kSucceeded;
         s.written.phase = Phase::kFailed;
       },
       Kind::kHidden, again},
      {"is the step's own failure if that came first",
       [](Stopping& s) { s.stored.origin.work.state = s.written.origin.work.state = State::kFailed; },
       Kind::kAsWritten},
      {"is hidden after the kubelet's eviction, which is told last",
       [](Stopping& s) {
         s.evict_by_kubelet();
         s.stored.origin.work.state = State::kSucceeded;
       },
       Kind::kHidden, "Evicted by the kubelet: low on memory (gangway: queue again)"},
      {"keeps the kubelet's own failure",
       [](Stopping& s) {
         s.evict_by_kubelet();
         s.policy = {};
         s.written.phase = Phase::kFailed;
       },
       Kind::kAsWritten},
      {"stays hidden when the kubelet writes again",
       [](Stopping& s) {
         s.stored.phase = Phase::kFailed;
         s.stored.end_hidden = true;
       },
       Kind::kUnchanged},
      {"stays a failure too",
       [](Stopping& s) {
         s.stored.phase = Phase::kFailed;
         s.stored.stopped = "why";
       },
       Kind::kUnchanged},
      {"is not stored for a pod that had no node", [](Stopping& s) { s.written.on_node = false; }, Kind::kUnchanged},
      {"is its own until it is deleted", [](Stopping& s) { s.written.disruption.reset(); }, Kind::kAsWritten},
      {"is its own for a helper", [](Stopping& s) { s.written.origin.helper = true; }, Kind::kAsWritten},
  };
  for (const Case& each : cases) {
    CAPTURE(each.name);
    Stopping s;
    each.change(s);
    const Ending ending = decide_ending({s.stored, s.written, s.policy, s.can_run_again});
    CHECK(ending.kind == each.kind);
    CHECK(ending.message == each.message);
  }
}

}  // namespace
}  // namespace gangway
