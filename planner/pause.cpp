#include <fmt/core.h>

#include <algorithm>

#include "planner/passes.h"

namespace gangway::planner {
namespace {

struct Trace {
  Eviction eviction;
  std::string subject;
};

// One entry for each eviction, however many pods and Workloads show it.
std::map<std::string, Trace> find_evictions(const Draft& draft) {
  std::map<std::string, Trace> traces;
  for (const Claim& claim : draft.claims) {
    for (const Step& step : steps_of(claim)) {
      const Pod& pod = *step.pod;
      const Workload* workload = pod.bound ? draft.workload_of(pod) : nullptr;
      const auto& eviction =
          workload != nullptr && workload->open() && workload->eviction ? workload->eviction : pod.eviction;
      const std::string& id = pod.group.empty() ? pod.uid : pod.group;
      if (eviction && !traces.contains(id))
        traces.emplace(id, Trace{given_start(*eviction, draft.all_started(pod)), claim.title});
    }
  }
  for (const Claim& claim : draft.budgets.claims) {
    const Workload* workload = draft.workload(claim.id);
    if (workload != nullptr && workload->eviction)
      traces.try_emplace(workload->uid, Trace{*workload->eviction, claim.title});
  }
  return traces;
}

void pause(Draft& draft, std::string reason, bool now) {
  if (!draft.ledger.pause) draft.ledger.pause = Pause{std::move(reason), draft.now};
  draft.ledger.pause->now |= now;
}

void note_evictions(Draft& draft) {
  std::set<std::string> noted;
  for (const auto& [name, trace] : find_evictions(draft)) {
    // What was preempted can still be deactivated.
    const std::string id = trace.eviction.cause == Cause::kDeactivated ? name + " off" : name;
    noted.insert(id);
    if (draft.ledger.noted.contains(id)) continue;
    const auto note = fmt::format("{}: {}", trace.subject, stop_message(trace.eviction, {}));
    draft.add(action::Announce{std::string(cause_name(trace.eviction.cause)), note, true, "", true});
    if (trace.eviction.cause == Cause::kDeactivated) {
      pause(draft, fmt::format("{} was deactivated in Kueue ({})", trace.subject, trace.eviction.detail), false);
    }
  }
  draft.ledger.noted = std::move(noted);
}

bool has_begun(const Draft& draft, NodeId scope) {
  const auto is_admitted_here = [&](const Claim& claim) {
    return draft.run.contains(scope, std::get<Budget>(claim.demand).scope) && draft.admitted(claim.id);
  };
  const auto runs_here = [&](const Claim& claim) {
    return std::ranges::any_of(steps_of(claim), [&](const Step& step) {
      return step.pod->running() && draft.run.contains(scope, step.at.node);
    });
  };
  return std::ranges::any_of(draft.budgets.claims, is_admitted_here) || std::ranges::any_of(draft.claims, runs_here);
}

// A pause stops the clocks, so a resumed run has its whole time again.
void watch_clocks(Draft& draft) {
  std::map<std::string, Time> clocks;
  for (const auto& [scope, policy] : draft.budgets.policies) {
    const Node& node = draft.run[scope];
    if (!policy.max_run_time || has_ended(node.progress) || draft.ledger.pause) continue;
    const std::string name = scope == kRoot ? "run" : node.path;
    const auto known = draft.ledger.clocks.find(name);
    if (known == draft.ledger.clocks.end() && !has_begun(draft, scope)) continue;
    const Time since = clocks[name] = known == draft.ledger.clocks.end() ? draft.now : known->second;
    if (!draft.reached(since + *policy.max_run_time)) continue;
    pause(draft,
          fmt::format("{} reached its max-run-time of {}", scope == kRoot ? "it" : node.name,
                      format_duration(*policy.max_run_time)),
          true);
  }
  if (draft.ledger.pause) clocks.clear();
  draft.ledger.clocks = std::move(clocks);
}

}  // namespace

void plan_pause(Draft& draft) {
  if (draft.run.ended) {
    // A run that is retried is the same object, and starts afresh.
    draft.ledger.clocks.clear();
    draft.ledger.pause.reset();
    return;
  }
  note_evictions(draft);
  watch_clocks(draft);
  if (!draft.paused()) return;

  const Pause& pause = *draft.ledger.pause;
  draft.wait({Wait::Reason::kPaused, "the run",
              fmt::format("paused: {}; continue it with `gangway resume`", pause.reason), "", pause.since});
  if (!pause.now) return;
  for (const Claim& claim : draft.claims) {
    for (const Step& step : steps_of(claim)) {
      if (step.pod->running() && !step.pod->origin.helper)
        draft.stop(*step.pod, stop_message({Cause::kPaused, pause.reason}, claim.policy));
    }
  }
}

}  // namespace gangway::planner
