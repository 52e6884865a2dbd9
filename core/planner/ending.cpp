#include "core/planner/ending.h"

namespace gangway {
namespace {

using Kind = Ending::Kind;

// The time of an exit is from the node's clock and that of a deletion from the API server's, both in whole seconds.
constexpr Duration kClockMargin = std::chrono::seconds(2);

// The kubelet has stopped or refused the pod by itself. It says so only in its last status, and never says when.
bool is_stopped_on_node(const Pod& pod) {
  const Cause cause = pod.disruption.value_or(Eviction()).cause;
  return cause == Cause::kEvictedByKubelet || cause == Cause::kRejected || cause == Cause::kOwnLimit;
}

// nullopt unless the stop began with the pod's deletion. Only the last status shows that nothing came before that.
std::optional<Time> start_of_stop(const Pod& pod) {
  if (!pod.ended() || !pod.terminating || pod.halting() || is_stopped_on_node(pod)) return std::nullopt;
  // A second deletion that cuts the grace period short leaves 0 or 1 as that period, and the first one's time is lost.
  return pod.kill_at - pod.deleted_at > std::chrono::seconds(1) ? std::optional(pod.deleted_at) : std::nullopt;
}

// No end of a container is stored once a stop has begun, so one that is stored came before.
bool work_ended_first(const StatusWrite& write) {
  if (write.stored.origin.work.is_over()) return true;
  const auto stop_began = start_of_stop(write.written);
  const auto& work_ended = write.written.origin.work.ended;
  return stop_began && work_ended && *work_ended + kClockMargin <= *stop_began;
}

// The kubelet tries to put back its own version of an end every ten seconds, for as long as the pod exists. So it may,
// once that can mislead nobody. While the run goes on, Kueue would count a success as one member too many.
Ending keep_stored_end(const StatusWrite& write) {
  const bool is_harmless = write.run_is_over || write.written.phase == Pod::Phase::kFailed;
  const bool gives_way = write.engine_is_done && is_harmless && !write.stored.terminating;
  return {write.stored.end_hidden || (write.stored.stop && !gives_way) ? Kind::kUnchanged : Kind::kAsWritten};
}

Ending end_stopped_step(const StatusWrite& write, Stop stop) {
  const Pod& pod = write.written;
  // A container that had failed by itself has decided the step, though others were still at work.
  stop.runs_again &= write.can_run_again && write.stored.origin.work.state != Work::State::kFailed;
  stop = within_limit(std::move(stop), write.policy, pod.requeues);
  if (stop.runs_again) return {Kind::kHidden, std::move(stop)};
  // The kubelet's own account is true if it shows no success, and an engine may have rules of its own for it.
  const bool is_told_truly = is_stopped_on_node(pod) && !pod.stop && !pod.eviction &&
                             pod.phase == Pod::Phase::kFailed &&
                             pod.origin.work.successes == write.stored.origin.work.successes;
  const bool only_kubelets_words = stop.message == describe(pod.disruption.value_or(Eviction()));
  return is_told_truly && only_kubelets_words ? Ending() : Ending{Kind::kFailed, std::move(stop)};
}

}  // namespace

std::optional<Stop> stop_of(const Pod& pod, const Policy& policy, bool all_started) {
  if (pod.stop) return *pod.stop;
  if (pod.eviction) return stop_for(given_start(*pod.eviction, all_started), policy);
  return pod.disruption ? std::optional(stop_for(*pod.disruption, policy)) : std::nullopt;
}

// The first line that fits decides.
Ending decide_ending(const StatusWrite& write) {
  const Pod& pod = write.written;
  if (write.stored.ended()) return keep_stored_end(write);
  if (pod.end_hidden || (pod.origin.helper && !pod.eviction)) return {};
  // Gangway marks a pod before it deletes it, and the kubelet may fail the pod in between.
  const bool is_cut_short = pod.disruption || pod.halting() || (pod.stop && pod.phase == Pod::Phase::kFailed);
  const auto stop = is_cut_short ? stop_of(pod, write.policy, write.all_started) : std::nullopt;
  // The next write says whether the kubelet has killed it. An engine could take its containers' ends for the result.
  if (!stop) return {pod.killed ? Kind::kUnchanged : Kind::kAsWritten};
  // Kubernetes fails a deleted pod that has no node, and its engine would fail the step rather than make it again.
  if (!pod.on_node && pod.terminating) return {Kind::kUnchanged};

  if (work_ended_first(write)) {
    if (pod.origin.work.state == Work::State::kFailed || !pod.ended()) return {};
    // If the pod has failed, the stop has cost the step what follows its work, such as saving its outputs.
    if (pod.phase == Pod::Phase::kSucceeded) return {Kind::kSucceeded};
  }
  // Kueue frees a group's quota once no member is Running, so the pod stays so until all its containers have stopped.
  return pod.ended() ? end_stopped_step(write, *stop) : Ending{Kind::kUnchanged};
}

}  // namespace gangway
