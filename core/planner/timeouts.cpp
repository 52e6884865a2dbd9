#include "core/planner/timeouts.h"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::planner {
namespace {

// A step that hangs from the start of its run is to fail by its own clock, which names it and keeps its retries.
constexpr Duration kStepsGoFirst = std::chrono::seconds(10);

// A step may be waiting for a job or a run that it has started, and that for Kueue. So every clock begins again once
// the last such job is admitted, and the last such run has ended.
Time end_of_waits_for_others(const View& view) {
  Time last = view.snapshot.family.children_ended;
  for (const Workload* job : view.snapshot.jobs)
    last = std::max(last, job->admitted_at.value_or(job->open() ? view.now : Time()));
  return std::min(last, view.now);
}

Decision time_step(const View& view, const Claim& claim, const Pod& pod, Time not_before) {
  Decision decision;
  const auto times = view.run.step_times.find(pod.origin.path);
  if (times == view.run.step_times.end() || !pod.running() || pod.origin.work.is_over()) return decision;
  const auto& timeout = times->second.default_timeout;
  if (!timeout) return decision;
  // The time of ungating is rounded down to a second.
  const Time began = std::max(view.ungated_at(pod), not_before) + std::chrono::seconds(1);
  if (const Time deadline = began + *timeout; view.now < deadline) {
    decision.wake_at(deadline);
    return decision;
  }
  const Eviction eviction{Cause::kTimeLimit,
                          fmt::format("its engine's default timeout of {} has run out", format_duration(*timeout))};
  decision += stop(pod, stop_for(eviction, claim.policy));
  return decision += eviction_event(claim.title, eviction, pod.uid);
}

// A step waits from when it is wanted, or its last attempt has ended or was deleted, until its next pod is ungated. An
// attempt whose pod is gone counts as waiting too, so a requeue never shortens a run's time.
void add_waits(const View& view, const std::string& path, const StepTimes& times, std::vector<TimeSpan>& waits) {
  Pods attempts;
  for (auto [entry, last] = view.by_path.equal_range(path); entry != last; ++entry) {
    if (!entry->second->gated) attempts.push_back(entry->second);
  }
  std::ranges::sort(attempts, {}, &Pod::created);
  Time since = times.wanted;
  for (const Pod* pod : attempts) {
    waits.emplace_back(since, view.ungated_at(*pod));
    if (!pod->ended() && !pod->terminating) return;
    const Time over =
        std::min(pod->ended() ? pod->ended_at : Time::max(), pod->terminating ? pod->deleted_at : Time::max());
    since = std::max(over, view.ungated_at(*pod));
  }
  waits.emplace_back(since, times.ended.value_or(view.now));
}

Decision time_run(const View& view, Time not_before) {
  const Run& run = view.run;
  if (!run.default_timeout || !run.begun || view.winding_down) return {};
  const Duration length = *run.default_timeout + kStepsGoFirst;
  Time deadline = *run.begun + length;
  if (view.now >= deadline) {
    std::vector<TimeSpan> waits;
    for (const auto& [path, times] : run.step_times) add_waits(view, path, times, waits);
    deadline += length_of_union(std::move(waits));
  }
  deadline = std::max(deadline, not_before + length);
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
  const Time not_before = end_of_waits_for_others(view);
  Decision decision = time_run(view, not_before);
  if (view.run.step_times.empty()) return decision;
  for (const Claim& claim : view.claims) {
    for (const Step& step : steps_of(claim)) decision += time_step(view, claim, *step.pod, not_before);
  }
  return decision;
}

Decision end_run_out_of_time(std::string_view why) {
  Decision decision{.stop = ExitHandlers::kRun};
  return decision += action::RecordEvent{"TimedOut", fmt::format("the run is ended: {}", why), true};
}

}  // namespace gangway::planner
