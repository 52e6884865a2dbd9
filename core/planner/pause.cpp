#include "core/planner/pause.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/claims/assign.h"
#include "core/planner/next_ledger.h"
#include "core/planner/timeouts.h"

namespace gangway::planner {
namespace {

struct EvictionTrace {
  Eviction eviction;
  std::string subject;
};

// Engines delete their own pods too, so a plain deletion is not worth an Event.
bool is_disrupted_by_cluster(const Pod& pod) {
  return pod.disruption && pod.disruption->cause != Cause::kDeleted && !is_own_doing(pod.disruption->cause) &&
         pod.on_node && pod.origin.work.state != Work::State::kSucceeded;
}

// One entry for each eviction, however many pods and Workloads show it. The keys are those of Ledger::noted.
std::map<std::string, EvictionTrace> find_evictions(const View& view) {
  std::map<std::string, EvictionTrace> traces;
  const auto add = [&](const std::string& name, const Eviction& eviction, const std::string& subject, const Pod* pod) {
    // What was preempted can still be deactivated, which is a second eviction.
    const std::string id = eviction.cause == Cause::kDeactivated ? name + " off" : name;
    if (!traces.contains(id))
      traces.emplace(id, EvictionTrace{given_start(eviction, pod != nullptr && view.all_started(*pod)), subject});
  };
  std::set<std::string_view> seen;
  for (const Claim& claim : view.claims) {
    for (const auto& [pod, at] : steps_of(claim)) {
      const Workload* seat = pod->is_seated() && pod->occupying() ? view.payer_of(*pod) : nullptr;
      if (seat != nullptr && seat->eviction) add(seat->uid, *seat->eviction, claim.title, pod);
      const Workload* workload = pod->enqueued ? view.workload_of(*pod) : nullptr;
      const auto& eviction =
          workload != nullptr && workload->open() && workload->eviction ? workload->eviction : pod->eviction;
      const std::string& name = pod->group.empty() ? pod->uid : pod->group;
      if (eviction && seen.insert(name).second) add(name, *eviction, claim.title, pod);
      if (!eviction && is_disrupted_by_cluster(*pod)) add(pod->uid, *pod->disruption, claim.title, pod);
    }
  }
  for (const Claim& claim : view.budgets.claims) {
    const Workload* workload = view.workload(claim.id);
    if (workload != nullptr && workload->eviction) add(workload->uid, *workload->eviction, claim.title, nullptr);
  }
  for (const Workload* each : view.snapshot.workloads) {
    if (each->role == Workload::Role::kSeat && each->eviction && each->eviction->cause == Cause::kDeactivated)
      add(each->uid, *each->eviction, "a step that waits", nullptr);
  }
  return traces;
}

struct NotedEvictions {
  Decision events;
  std::set<std::string> noted;
  // Why the run must pause. Empty if it need not.
  std::string deactivation;
};

NotedEvictions note_evictions(const View& view) {
  const auto traces = find_evictions(view);
  NotedEvictions result;
  std::size_t bytes = 0;
  for (const auto& id : view.run.ledger.noted) {
    if (traces.contains(id)) bytes += stored_size(*result.noted.insert(id).first);
  }
  for (const auto& [id, trace] : traces) {
    if (result.noted.contains(id)) continue;
    // The first new deactivation is noted even where there is no room, since it pauses the run.
    if (trace.eviction.cause == Cause::kDeactivated && result.deactivation.empty()) {
      result.deactivation = fmt::format("{} was deactivated in Kueue ({})", trace.subject, trace.eviction.detail);
    } else if (bytes > kLedgerRoom.noted) {
      // This eviction is reported once the traces of others have gone.
      continue;
    }
    bytes += stored_size(*result.noted.insert(id).first);
    const Eviction named{trace.eviction.cause, naming_preemptor(view.snapshot, trace.eviction.detail)};
    result.events += eviction_event(trace.subject, named, "");
  }
  return result;
}

bool has_begun(const View& view, NodeId scope) {
  const auto is_admitted_here = [&](const Claim& claim) {
    return view.run.contains(scope, std::get<Budget>(claim.demand).scope) && view.is_admitted(claim.id);
  };
  const auto runs_here = [&](const Claim& claim) {
    return std::ranges::any_of(steps_of(claim), [&](const Step& step) {
      return step.pod->running() && view.run.contains(scope, step.at.node);
    });
  };
  return std::ranges::any_of(view.budgets.claims, is_admitted_here) || std::ranges::any_of(view.claims, runs_here);
}

struct Clocks {
  Decision decision;
  std::map<std::string, Time> started;
  // Why the run must pause. Empty if no time is up.
  std::string time_is_up;
};

Clocks read_clocks(const View& view) {
  Clocks clocks;
  const auto& stored = view.run.ledger.clocks;
  for (const auto& [scope, policy] : view.budgets.policies) {
    const Node& node = view.run[scope];
    if (!policy.max_run_time || has_ended(node.progress)) continue;
    const std::string name = scope == kRoot ? "run" : node.path;
    const auto known = stored.find(name);
    if (known == stored.end() && !has_begun(view, scope)) continue;
    const Time since = clocks.started[name] = known == stored.end() ? view.now : known->second;
    if (view.now < since + *policy.max_run_time) {
      clocks.decision.wake_at(since + *policy.max_run_time);
    } else {
      return {.time_is_up = fmt::format("{} reached its max-run-time of {}", scope == kRoot ? "it" : node.name,
                                        format_duration(*policy.max_run_time))};
    }
  }
  return clocks;
}

struct RunningStep {
  const Claim* claim;
  const Pod* pod;
  bool would_run_again;
};

std::vector<RunningStep> steps_that_a_pause_stops(const View& view) {
  std::vector<RunningStep> found;
  for (const Claim& claim : view.claims) {
    if (is_launcher(claim)) continue;
    for (const Step& step : steps_of(claim)) {
      if (step.pod->running() && !step.pod->origin.helper)
        found.push_back({&claim, step.pod, would_run_again(view.run, step, claim.policy, Cause::kPaused)});
    }
  }
  return found;
}

// Whoever pauses a run is warned of the steps that this would fail, but not of those in the runs that it has started.
Decision stop_running_steps(const View& view, const Pause& pause, bool is_makers) {
  Decision decision;
  for (const RunningStep& step : steps_that_a_pause_stops(view)) {
    if (step.would_run_again || !is_makers)
      decision += stop(*step.pod, stop_for({Cause::kPaused, pause.reason}, step.claim->policy));
  }
  return decision;
}

// Null if every step that a pause would stop can run again.
const Claim* find_step_that_would_be_lost(const View& view) {
  const auto steps = steps_that_a_pause_stops(view);
  const auto lost = std::ranges::find(steps, false, &RunningStep::would_run_again);
  return lost == steps.end() ? nullptr : lost->claim;
}

}  // namespace

Wait wait_for_resume(const Pause& pause, int pods) {
  return {wait::Paused{pause.reason}, std::string(kTheRun), "", pause.since, pods};
}

Pausing decide_pause(const View& view) {
  const Ledger& stored = view.run.ledger;
  Decision decision;
  if (view.run.ended) {
    // A run that is retried is the same object, and starts with no pause and no clock.
    decision.ledger.pause_state.emplace().noted = stored.noted;
    return {std::move(decision)};
  }

  NotedEvictions evictions = note_evictions(view);
  std::optional<Pause> pause = stored.pause;
  if (!pause && !evictions.deactivation.empty()) pause = Pause{evictions.deactivation, view.now};
  // A pause stops the clocks, so a resumed run has its whole time again.
  Clocks clocks = pause || view.winding_down ? Clocks() : read_clocks(view);
  if (const Claim* lost = clocks.time_is_up.empty() ? nullptr : find_step_that_would_be_lost(view)) {
    decision += end_run_out_of_time(fmt::format("{}, and {} cannot run again", clocks.time_is_up, lost->title));
  } else if (!clocks.time_is_up.empty()) {
    pause = Pause{.reason = clocks.time_is_up, .since = view.now, .stops_steps = true};
  }

  decision += std::move(evictions.events);
  decision += std::move(clocks.decision);
  LedgerEdit::PauseState& state = decision.ledger.pause_state.emplace();
  state.pause = pause;
  state.clocks = std::move(clocks.started);
  state.noted = std::move(evictions.noted);
  const bool is_makers = !pause;
  if (is_makers) pause = view.snapshot.family.makers_pause;
  if (!pause || view.winding_down) return {std::move(decision)};
  decision += wait_for_resume(*pause, 0);
  if (pause->stops_steps) decision += stop_running_steps(view, *pause, is_makers);
  return {std::move(decision), pause};
}

}  // namespace gangway::planner
