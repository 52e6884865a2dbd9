#include "planner/ending.h"

namespace gangway {
namespace {

using Kind = Ending::Kind;

// The time of an exit is from the node's clock and that of a deletion from the API server's, both in whole seconds.
constexpr Duration kClockMargin = std::chrono::seconds(2);

// No end of a container is stored once the stop has begun, so one that is stored came before.
bool work_ended_first(const StatusWrite& write) {
  const Pod& pod = write.written;
  // The kubelet says that it has evicted a pod only after it has reported the containers' ends.
  if (!pod.terminating) return false;
  if (write.stored.origin.work.state != Work::State::kUnfinished) return true;
  // A second deletion that cuts the grace period short leaves 0 or 1 as that period, and the first one's time is lost.
  if (pod.kill_at - pod.deleted_at <= std::chrono::seconds(1)) return false;
  return pod.origin.work.ended && *pod.origin.work.ended + kClockMargin <= pod.deleted_at;
}

Ending end_disrupted_step(const StatusWrite& write) {
  const Pod& pod = write.written;
  const std::string message = why_stopped(pod, write.policy, write.all_started);
  if (asks_to_run_again(message) && write.can_run_again) {
    const auto& most = write.policy.max_requeues;
    if (most && pod.requeues >= *most) return {Kind::kFailed, out_of_requeues_message(message, *most)};
    return {Kind::kHidden, message};
  }
  // The kubelet's own account is true, and an engine may have rules of its own for it.
  if (read_cause(message) == Cause::kEvictedByKubelet && pod.phase == Pod::Phase::kFailed) return {};
  return {Kind::kFailed, without_requeue(message)};
}

}  // namespace

std::string why_stopped(const Pod& pod, const Policy& policy, bool all_started) {
  if (!pod.stopped.empty()) return pod.stopped;
  if (pod.eviction) return stop_message(given_start(*pod.eviction, all_started), policy);
  return pod.disruption ? stop_message(*pod.disruption, policy) : "";
}

// The first line that fits decides.
Ending decide_ending(const StatusWrite& write) {
  const Pod& pod = write.written;
  // The kubelet keeps trying to put back its own version of an end that we have rewritten.
  if (write.stored.ended())
    return {write.stored.end_hidden || !write.stored.stopped.empty() ? Kind::kUnchanged : Kind::kAsWritten};
  if (!pod.disruption || pod.end_hidden || (pod.origin.helper && !pod.eviction)) return {};
  // Kubernetes fails a deleted pod that has no node, and its engine would fail the step rather than make it again.
  if (!pod.on_node) return {Kind::kUnchanged};

  if (work_ended_first(write)) {
    if (pod.origin.work.state == Work::State::kFailed || !pod.ended()) return {};
    // Otherwise the stop has cost it what follows its work, such as saving its outputs.
    if (pod.phase == Pod::Phase::kSucceeded) return {Kind::kSucceeded};
  }
  // Kueue frees a group's quota once no member is Running, so the pod stays so until all its containers have stopped.
  return pod.ended() ? end_disrupted_step(write) : Ending{Kind::kUnchanged};
}

}  // namespace gangway
