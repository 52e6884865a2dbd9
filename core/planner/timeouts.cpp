#include "core/planner/timeouts.h"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::planner {
namespace {

// A step that hangs from the start of its run is to fail by its own clock, which names it and keeps its retries.
constexpr Duration kStepsGoFirst = std::chrono::seconds(10);

Decision time_step(const View& view, const Claim& claim, const Pod& pod) {
  Decision decision;
  const auto times = view.run.step_times.find(pod.origin.path);
  if (times == view.run.step_times.end() || !pod.running() || pod.origin.work.state != Work::State::kUnfinished)
    return decision;
  const auto& timeout = times->second.default_timeout;
  if (!timeout) return decision;
  // The time of ungating is rounded down to a second.
  if (const Time deadline = view.ungated_at(pod) + std::chrono::seconds(1) + *timeout; view.now < deadline) {
    decision.wake_at(deadline);
    return decision;
  }
  const Eviction eviction{Cause::kTimeLimit,
                          fmt::format("its engine's default timeout of {} has run out", format_duration(*timeout))};
  decision += stop(pod, stop_for(eviction, claim.policy));
  return decision += eviction_event(claim.title, eviction, pod.uid);
}

// A step waits from when it is wanted, or its last attempt has ended, until its next pod is ungated. An attempt whose
// pod is gone counts as waiting too, so a requeue never shortens a run's time.
void add_waits(const View& view, const std::string& path, const StepTimes& times, std::vector<TimeSpan>& waits) {
  Pods attempts;
  for (auto [entry, last] = view.by_path.equal_range(path); entry != last; ++entry) {
    if (!entry->second->gated) attempts.push_back(entry->second);
  }
  std::ranges::sort(attempts, {}, &Pod::created);
  Time since = times.wanted;
  for (const Pod* pod : attempts) {
    waits.emplace_back(since, view.ungated_at(*pod));
    if (!pod->ended()) return;
    since = std::max(pod->ended_at, view.ungated_at(*pod));
  }
  waits.emplace_back(since, times.ended.value_or(view.now));
}

Decision time_run(const View& view) {
  const Run& run = view.run;
  if (!run.default_timeout || !run.begun || view.winding_down) return {};
  Time deadline = *run.begun + *run.default_timeout + kStepsGoFirst;
  if (view.now >= deadline) {
    std::vector<TimeSpan> waits;
    for (const auto& [path, times] : run.step_times) add_waits(view, path, times, waits);
    deadline += length_of_union(std::move(waits));
  }
  if (view.now >= deadline) {
    return end_run_out_of_time(fmt::format("its engine's default timeout of {} has run out, not counting its waits",
                                           format_duration(*run.default_timeout)));
  }
  Decision decision;
  // While a step waits, the deadline moves on with the time.
  decision.wake_at(std::max(deadline, view.now + std::chrono::seconds(5)));
  return decision;
}

}  // namespace

Decision enforce_default_timeouts(const View& view) {
  Decision decision = time_run(view);
  if (view.run.step_times.empty()) return decision;
  for (const Claim& claim : view.claims) {
    for (const Step& step : steps_of(claim)) decision += time_step(view, claim, *step.pod);
  }
  return decision;
}

Decision end_run_out_of_time(std::string_view why) {
  Decision decision{.stop = true};
  return decision += action::RecordEvent{"TimedOut", fmt::format("the run is ended: {}", why), true};
}

}  // namespace gangway::planner
