#include "core/planner/decision.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace gangway::planner {

Decision& Decision::operator+=(Decision later) {
  std::ranges::move(later.actions, std::back_inserter(actions));
  std::ranges::move(later.waits, std::back_inserter(waits));
  std::ranges::move(later.in_line, std::back_inserter(in_line));
  vacancies.merge(later.vacancies);
  if (later.ledger.pause_state) ledger.pause_state = std::move(later.ledger.pause_state);
  ledger.gangs.merge(later.ledger.gangs);
  ledger.scheduler_groups.merge(later.ledger.scheduler_groups);
  ledger.services.merge(later.ledger.services);
  ledger.flavors.merge(later.ledger.flavors);
  std::ranges::move(later.ledger.attempts, std::back_inserter(ledger.attempts));
  ledger.requeues.merge(later.ledger.requeues);
  ledger.woken = std::max(ledger.woken, later.ledger.woken);
  if (later.ledger.keys) ledger.keys = std::move(later.ledger.keys);
  if (later.ledger.right_of_way) ledger.right_of_way = std::move(later.ledger.right_of_way);
  if (!stop) stop = later.stop;
  if (later.held) held = later.held;
  if (later.wake) wake_at(*later.wake);
  return *this;
}

Decision& Decision::operator+=(Action action) {
  actions.push_back(std::move(action));
  return *this;
}

Decision& Decision::operator+=(Wait wait) {
  waits.push_back(std::move(wait));
  return *this;
}

void Decision::wake_at(Time time) { wake = std::min(wake.value_or(time), time); }

action::Remove recreate(const Pod& pod) { return {target(pod), pod.on_node, pod.origin.finalizer}; }

Action stop(const Pod& pod, const Stop& why) {
  using By = action::StopPod::By;
  if (pod.gated) return recreate(pod);
  if (why.cause == Cause::kRunStopped) return action::StopPod{target(pod), why, By::kEngine};
  // A pod that is kept has the log that shows why its gang failed or its time ran out. It also still counts towards its
  // run's time.
  return action::StopPod{target(pod), why, is_own_doing(why.cause) && pod.started ? By::kDeadline : By::kDeletion};
}

Decision refuse(std::span<const Step> steps, std::string_view why) {
  Decision decision;
  const std::string message = refusal_message(why);
  for (const Step& step : steps) {
    if (step.pod->waiting()) decision += action::Fail{target(*step.pod), message};
  }
  if (!decision.actions.empty()) decision += action::RecordEvent{"CannotStart", message, true, message};
  return decision;
}

std::string naming_preemptor(const Snapshot& snapshot, std::string message) {
  const auto found = snapshot.preemptors.find(preemptor_in(message));
  if (found == snapshot.preemptors.end() || snapshot.run == nullptr) return message;
  const RunRef& run = found->second;
  // Whoever reads this run need not be allowed to list another namespace's.
  const bool is_neighbour = run.ns == snapshot.run->ref.ns;
  return with_preemptor(std::move(message), is_neighbour ? "run " + run.name : "a run in namespace " + run.ns);
}

std::string neighbouring_preemptor(const Snapshot& snapshot, std::string_view message) {
  const auto found = snapshot.preemptors.find(preemptor_in(message));
  if (found == snapshot.preemptors.end() || snapshot.run == nullptr) return "";
  const RunRef& run = found->second;
  return run.ns == snapshot.run->ref.ns ? run.kind + "/" + run.name : "";
}

Action eviction_event(std::string_view subject, const Eviction& eviction, std::string key) {
  return action::RecordEvent{std::string(cause_name(eviction.cause)),
                             fmt::format("{}: {}", subject, describe(eviction)), true, std::move(key), true};
}

Wait wait_of(const View& view, const Claim& claim, Why why, const Pods& pods) {
  return {std::move(why),
          claim.title,
          claim.policy.queue,
          first_created(pods, view.now),
          static_cast<int>(pods.size()),
          {},
          speaker_of(pods)};
}

const Pod* speaker_of(const Pods& pods) {
  const auto speaking = std::ranges::find_if(pods, [](const Pod* pod) { return pod->explanation != nullptr; });
  return speaking != pods.end() ? *speaking : pods.empty() ? nullptr : pods.back();
}

}  // namespace gangway::planner
