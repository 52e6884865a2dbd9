#include <array>

#include "cli/json.h"
#include "cli/plan/plan.h"

namespace gangway::cli {
namespace {

using nlohmann::json;

json step_as_json(const Part& part, const Run& run) {
  constexpr std::array kAdmissions{"", "alone", "gang", "skip", "helper", "undecided"};
  const Node& node = run[part.node];
  return {{"name", node.name},
          {"template", node.spec->name},
          {"pods", or_null(part.count)},
          {"requests", as_json(part.requests)},
          {"requestsAreComplete", !part.requests_are_open},
          {"admission", kAdmissions.at(static_cast<std::size_t>(part.admission))},
          {"queue", part.is_queued() ? json(part.policy.queue) : json()},
          {"priorityClass", part.policy.priority_class},
          {"reserved", part.reserved},
          {"onEviction", on_eviction_name(part.policy.on_eviction)},
          {"runsAgain", part.runs_again},
          {"maxRequeues", or_null(part.policy.max_requeues)}};
}

}  // namespace

json run_as_json(const Planned& plan) {
  const auto& [run, outline, findings] = plan.advice;
  json result{{"file", plan.manifest.file},
              {"kind", run.ref.kind},
              {"namespace", run.ref.ns},
              {"name", run.ref.name},
              {"peak", as_json(plan.peak.requests)},
              {"peakIsComplete", !plan.peak.is_open}};
  for (const char* list : {"steps", "unreadSteps", "gangs", "holds", "keys", "findings"}) result[list] = json::array();
  for (const Part& part : outline.parts) {
    if (part.admission != Part::Admission::kNone) result["steps"].push_back(step_as_json(part, run));
    if (is_unread(part)) result["unreadSteps"].push_back(run[part.node].name);
  }
  for (const GangOutline& gang : outline.gangs) {
    result["gangs"].push_back(
        {{"name", run[gang.members.front()].name},
         {"queue", gang.policy.queue},
         {"size", or_null(gang.size)},
         {"mayBeSmaller", gang.conditional},
         {"onMemberFailure", gang.policy.stop_on_member_failure ? "stop" : "continue"},
         {"startTimeoutSeconds", gang.policy.start_timeout.value_or(Duration()) / std::chrono::seconds(1)},
         {"together", or_null(gang.together)},
         {"requests", gang.together ? as_json(gang.need) : json()}});
  }
  for (const BudgetOutline& budget : outline.budgets) {
    result["holds"].push_back({{"type", budget.is_reservation ? "reservation" : "slot"},
                               {"scope", run[budget.scope].name},
                               {"queue", budget.policy.queue},
                               {"requests", as_json(budget.need)},
                               {"requestsAreComplete", !budget.need_is_open}});
  }
  for (const auto& [scope, key] : outline.keys) {
    result["keys"].push_back({{"scope", run[scope].name},
                              {"key", key.text.empty() ? json() : json(key.text)},
                              {"limit", key.limit},
                              {"onConflict", conflict_name(key.on_conflict)}});
  }
  for (const Finding& finding : findings)
    result["findings"].emplace_back(as_json(finding))["line"] = plan.manifest.line_of(finding.path);
  return result;
}

}  // namespace gangway::cli
