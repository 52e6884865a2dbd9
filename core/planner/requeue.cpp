#include "core/planner/requeue.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/claims/assign.h"
#include "core/model/run/engine.h"
#include "core/planner/ending.h"

namespace gangway::planner {
namespace {

// The run may say Pending only because its engine has yet to write that the step ran.
constexpr Duration kEngineLag = std::chrono::seconds(2);

PastAttempt past_attempt(const View& view, const Pod& pod, const Stop& stop) {
  constexpr std::size_t kLongestText = 200;
  return {pod.uid,
          printable(pod.origin.path, kLongestText),
          pod.created,
          pod.started_at,
          pod.ended_at != Time() ? pod.ended_at : std::chrono::floor<std::chrono::seconds>(view.now),
          printable(naming_preemptor(view.snapshot, stop.message), kLongestText),
          neighbouring_preemptor(view.snapshot, stop.message)};
}

Decision count_requeue(const View& view, const Claim& claim, const Pod& pod, const Stop& stop) {
  Decision decision;
  const Requeues counts{pod.requeues.all + 1, pod.requeues.losses + (is_loss(stop.cause) ? 1 : 0)};
  if (view.run.ledger.requeues_of(pod.origin.instance).all >= counts.all) return decision;
  decision.ledger.requeues.emplace(requeue_key(pod.origin.instance), counts);
  decision.ledger.attempts.push_back(past_attempt(view, pod, stop));
  const auto note = fmt::format("{}: requeue {} of pod {}: {}", claim.title, counts.all, pod.name,
                                naming_preemptor(view.snapshot, stop.message));
  return decision += action::RecordEvent{.reason = "Requeued", .note = note, .key = pod.uid, .requeue = stop.cause};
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
  decision += count_requeue(view, claim, pod, stop_of(pod, claim.policy, false).value_or(Stop()));
  action::Remove removal = recreate(pod);
  if (pod.origin.engine->report_kind()) removal.report = pod.origin.instance;
  return decision += std::move(removal);
}

// No kubelet writes an end for it. The sweep removes its finalizers, unless it is failed here.
Decision requeue_unscheduled(const View& view, const Claim& claim, const Pod& pod, Stop stop) {
  Decision decision;
  // If it ran again, it would have a new time limit.
  if (stop.cause == Cause::kTimeLimit) return decision += action::Fail{target(pod), stop.message};
  // One that is still gated has had no start to lose.
  if (pod.gated || stop.cause == Cause::kRunStopped) return decision;
  // The pod has done no work yet, so its engine makes it again under any setting.
  stop.runs_again = true;
  stop = within_limit(std::move(stop), claim.policy, pod.requeues);
  if (!stop.runs_again) return decision += action::Fail{target(pod), stop.message};
  return count_requeue(view, claim, pod, stop);
}

}  // namespace

Decision requeue_disrupted_steps(const View& view) {
  Decision decision;
  for (const Claim& claim : view.claims) {
    for (const Step& step : steps_of(claim)) {
      const Pod& pod = *step.pod;
      if (pod.end_hidden) decision += requeue_hidden(view, claim, step);
      const bool stopped_unscheduled = pod.terminating && !pod.ended() && !pod.on_node && (pod.eviction || pod.stop);
      if (stopped_unscheduled && !is_read(view.run, pod))
        decision += requeue_unscheduled(view, claim, pod, stop_of(pod, claim.policy, false).value_or(Stop()));
    }
  }
  return decision;
}

}  // namespace gangway::planner
