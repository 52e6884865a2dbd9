#include "planner/requeue.h"

#include <fmt/format.h>

#include "model/assign.h"
#include "model/engine.h"
#include "planner/ending.h"

namespace gangway::planner {
namespace {

// The run may say Pending only because its engine has yet to write that the step ran.
constexpr Duration kEngineLag = std::chrono::seconds(2);

Decision count_requeue(const View& view, const Claim& claim, const Pod& pod, const std::string& message) {
  Decision decision;
  const int number = pod.requeues + 1;
  if (view.run.ledger.requeues_of(pod.origin.instance) >= number) return decision;
  decision.ledger.requeues.emplace(requeue_key(pod.origin.instance), number);
  const auto note =
      fmt::format("{}: requeue {} of pod {}: {}", claim.title, number, pod.name, without_requeue(message));
  return decision +=
         action::RecordEvent{.reason = "Requeued", .note = note, .key = pod.uid, .requeue = read_cause(message)};
}

// When the pod can vanish without failing its step. nullopt while its engine still has the step as Running.
std::optional<Time> safe_to_remove_at(const View& view, const Step& step) {
  const Pod& pod = *step.pod;
  if (!pod.origin.engine->fails_lost_pods()) return Time();
  const Node& node = view.run[step.at.node];
  if (view.run.status_offloaded || node.instance != pod.origin.instance) return pod.ended_at + kEnginePasses;
  return node.progress == Progress::kRunning ? std::nullopt : std::optional(pod.ended_at + kEngineLag);
}

Decision requeue_hidden(const View& view, const Claim& claim, const Step& step) {
  const Pod& pod = *step.pod;
  Decision decision;
  if (is_read(view.run, pod)) return decision += recreate(pod);
  const auto due = safe_to_remove_at(view, step);
  if (due && view.now < *due) decision.wake_at(*due);
  if (!due || view.now < *due) return decision;
  decision += count_requeue(view, claim, pod, why_stopped(pod, claim.policy, false));
  return decision += recreate(pod);
}

// No kubelet writes an end for it. The sweep removes its finalizers, unless it is failed here.
Decision requeue_unscheduled(const View& view, const Claim& claim, const Pod& pod) {
  const std::string message = why_stopped(pod, claim.policy, false);
  const auto& most = claim.policy.max_requeues;
  Decision decision;
  // If it ran again, it would have a new time limit.
  if (read_cause(message) == Cause::kTimeLimit) return decision += action::Fail{target(pod), message};
  // One that is still gated has had no start to lose.
  if (pod.gated) return decision;
  if (most && pod.requeues >= *most)
    return decision += action::Fail{target(pod), out_of_requeues_message(message, *most)};
  return count_requeue(view, claim, pod, message);
}

}  // namespace

Decision requeue_disrupted_steps(const View& view) {
  Decision decision;
  for (const Claim& claim : view.claims) {
    for (const Step& step : steps_of(claim)) {
      const Pod& pod = *step.pod;
      const bool stopped_unscheduled =
          pod.terminating && !pod.ended() && !pod.on_node && (pod.eviction || !pod.stopped.empty());
      if (pod.end_hidden) decision += requeue_hidden(view, claim, step);
      if (stopped_unscheduled && !is_read(view.run, pod)) decision += requeue_unscheduled(view, claim, pod);
    }
  }
  return decision;
}

}  // namespace gangway::planner
