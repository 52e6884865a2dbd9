// A status as a table or as JSON.
#include <fmt/format.h>

#include <algorithm>

#include "cli/json.h"
#include "cli/status/status.h"
#include "core/waits/wording.h"

namespace gangway::cli {
namespace {

using nlohmann::json;

Cell state_cell(const std::string& state) {
  if (state == "Running" || state == "Succeeded") return {state, Tone::kGood};
  if (state == "Waiting" || state == "Paused") return {state, Tone::kWarning};
  return {state, state == "Failed" ? Tone::kBad : Tone::kFaint};
}

std::string age(Time since, Time now) { return format_duration(std::max(Duration(0), now - since)); }

std::string pod_words(const RunStatus& run) {
  if (run.waiting == 0) return run.running == 0 ? "-" : fmt::format("{} running", run.running);
  return run.running == 0 ? fmt::format("{} waiting", run.waiting)
                          : fmt::format("{} running, {} waiting", run.running, run.waiting);
}

std::string member_words(const GangStatus& gang) {
  const std::string size = gang.size ? std::to_string(*gang.size) : "?";
  std::string failed = gang.failed > 0 ? fmt::format("{} failed", gang.failed) : "";
  if (gang.running + gang.waiting == 0) return failed;
  const auto others = gang.running > 0 ? fmt::format("{} of {} running", gang.running, size)
                                       : fmt::format("{} of {} formed", gang.waiting + gang.done, size);
  return failed.empty() ? others : fmt::format("{}, {}", others, failed);
}

Row with_wait(Row row, const ExplainedWait& explained, Time now) {
  row.push_back({age(explained.wait.since, now)});
  row.push_back({explained.message, needs_help(reason_of(explained.wait)) ? Tone::kBad : Tone::kPlain});
  return row;
}

std::string title_of(const ChildJob& job) { return job.kind + " " + job.name; }

std::vector<Row> rows_of_outcome(const RunStatus& run) {
  const auto row = [](Cell name, const std::string& state, std::string pods, std::string why) {
    return Row{std::move(name), state_cell(state), {std::move(pods)}, {}, {}, {std::move(why)}};
  };
  std::vector<Row> rows{row({run.ref.name, Tone::kHeading}, run.outcome, pod_words(run), outcome_words(run))};
  for (const auto& [name, exit_code, message] : run.result.failed_steps)
    rows.push_back(row({"  step " + name}, "Failed", "-",
                       exit_code ? fmt::format("exit code {}: {}", *exit_code, message) : message));
  if (const auto more = run.result.failed_count - std::ssize(run.result.failed_steps); more > 0)
    rows.push_back(row({fmt::format("  {} more", more)}, "Failed", "-", ""));
  return rows;
}

std::vector<Row> rows_of(const RunStatus& run, Time now) {
  std::vector<Row> rows{{{run.ref.name, Tone::kHeading}, state_cell(run.state), {pod_words(run)}, {}}};
  if (!run.outcome.empty()) rows = rows_of_outcome(run);
  // A wait speaks for all the gangs that have its title and reason, so it is shown on as many as it has pods for.
  std::vector<int> shown(run.waits.size());
  for (const GangStatus& gang : run.gangs) {
    rows.push_back({{"  " + gang.title},
                    state_cell(gang.running > 0   ? "Running"
                               : gang.waiting > 0 ? "Waiting"
                                                  : "Failed"),
                    {member_words(gang)},
                    {gang.queue}});
    const bool formed = gang.size && gang.waiting + gang.running + gang.done >= gang.size;
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < run.waits.size() && gang.waiting > 0; ++i) {
      const Wait& wait = run.waits[i].wait;
      if (wait.subject != gang.title || (shown[i] > 0 && shown[i] >= wait.pods)) continue;
      if (!best || formed != (reason_of(wait) == Reason::kMembers)) best = i;
    }
    if (!best) continue;
    shown[*best] += gang.waiting;
    rows.back() = with_wait(std::move(rows.back()), run.waits[*best], now);
  }
  for (std::size_t i = 0; i < run.waits.size(); ++i) {
    const Wait& wait = run.waits[i].wait;
    if (reason_of(wait) == Reason::kPaused) {
      rows.front() = with_wait(std::move(rows.front()), run.waits[i], now);
    } else if (shown[i] == 0 &&
               std::ranges::none_of(run.jobs, [&](const ChildJob& job) { return title_of(job) == wait.subject; })) {
      rows.push_back(with_wait({{"  " + wait.subject},
                                state_cell("Waiting"),
                                {wait.pods == 0 ? "-" : fmt::format("{} waiting", wait.pods)},
                                {wait.queue}},
                               run.waits[i], now));
    }
  }
  for (const PlaceInLine& place : run.places)
    rows.push_back({{"  in line"}, {}, {}, {place.cluster_queue}, {}, {describe(place.notice, now)}});
  for (const ChildJob& job : run.jobs) {
    rows.push_back({{"  " + title_of(job)}, state_cell(job.state), {"-"}, {job.queue}});
    const auto known =
        std::ranges::find(run.waits, title_of(job), [](const ExplainedWait& each) { return each.wait.subject; });
    const Wait wait{.why = job.why, .since = job.created};
    if (known != run.waits.end() || job.state == "Waiting")
      rows.back() = with_wait(std::move(rows.back()),
                              known != run.waits.end() ? *known : ExplainedWait{wait, describe(wait)}, now);
  }
  return rows;
}

json run_as_json(const RunStatus& run) {
  json result{{"kind", run.ref.kind},      {"namespace", run.ref.ns},
              {"name", run.ref.name},      {"created", format_time(run.created)},
              {"state", run.state},        {"runningPods", run.running},
              {"waitingPods", run.waiting}};
  result.update({{"outcome", or_null(run.outcome)},
                 {"message", run.result.message},
                 {"cancelledBy", or_null(run.cancelled_by)},
                 {"failedStepCount", run.result.failed_count}});
  for (const char* list : {"waits", "gangs", "jobs", "lines", "failedSteps"}) result[list] = json::array();
  for (const auto& [name, exit_code, message] : run.result.failed_steps)
    result["failedSteps"].push_back({{"name", name}, {"exitCode", or_null(exit_code)}, {"message", message}});
  for (const auto& [wait, message] : run.waits) {
    result["waits"].push_back({{"subject", wait.subject},
                               {"reason", reason_name(reason_of(wait))},
                               {"message", message},
                               {"queue", wait.queue},
                               {"since", format_time(wait.since)},
                               {"pods", wait.pods},
                               {"requests", as_json(wait.need)}});
  }
  for (const GangStatus& gang : run.gangs) {
    result["gangs"].push_back({{"subject", gang.title},
                               {"queue", gang.queue},
                               {"size", or_null(gang.size)},
                               {"waiting", gang.waiting},
                               {"running", gang.running},
                               {"done", gang.done},
                               {"failed", gang.failed}});
  }
  for (const ChildJob& job : run.jobs)
    result["jobs"].push_back({{"kind", job.kind}, {"name", job.name}, {"queue", job.queue}, {"state", job.state}});
  for (const PlaceInLine& place : run.places) {
    result["lines"].push_back({{"clusterQueue", place.cluster_queue},
                               {"position", place.notice ? json(place.notice->position) : json()},
                               {"expectedStart", expected_start(place.notice)},
                               {"startsAfter", starts_after(place.notice)}});
  }
  return result;
}

}  // namespace

std::string outcome_words(const RunStatus& run) {
  return run.cancelled_by.empty() ? run.result.message : "cancelled by run " + run.cancelled_by;
}

std::string status_as_text(std::span<const RunStatus> runs, bool with_namespace, Time now, const Style& style) {
  std::vector<std::string_view> headings{"NAME", "STATE", "PODS", "QUEUE", "WAITED", "REASON"};
  if (with_namespace) headings.insert(headings.begin(), "NAMESPACE");
  std::vector<Row> rows;
  for (const RunStatus& run : runs) {
    std::string ns = run.ref.ns;
    for (Row& row : rows_of(run, now)) {
      if (with_namespace) row.insert(row.begin(), {std::exchange(ns, "")});
      rows.push_back(std::move(row));
    }
  }
  return table(headings, rows, style);
}

json status_as_data(std::span<const RunStatus> runs) {
  json list = json::array();
  for (const RunStatus& run : runs) list.push_back(run_as_json(run));
  return {{"runs", std::move(list)}};
}

std::string status_as_json(std::span<const RunStatus> runs) { return indented(status_as_data(runs)); }

}  // namespace gangway::cli
