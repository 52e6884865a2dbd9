#include "cli/ui/page_data.h"

#include <arpa/inet.h>
#include <boost/algorithm/string.hpp>

#include <algorithm>

#include "cli/json.h"
#include "cli/status/queue.h"
#include "cli/status/status.h"
#include "cli/usage/usage.h"
#include "core/planner/decision.h"

namespace gangway::cli {
namespace {

nlohmann::json time_or_null(Time time) { return time == Time() ? nlohmann::json() : nlohmann::json(format_time(time)); }

std::string step_label(const Run& run, std::string_view path) {
  const std::string label = describe_path(path);
  return label.empty() ? run.ref.name : label;
}

const char* step_state(const Run& run, const Pod& pod) {
  if (pod.stop || (!pod.ended() && !pod.gated && (pod.eviction || pod.disruption))) return "Stopped";
  if (pod.ended()) return pod.phase == Pod::Phase::kSucceeded ? "Succeeded" : "Failed";
  if (pod.started) return "Running";
  if (run.ended) return "Not run";
  return pod.gated || pod.hindrance ? "Waiting" : "Starting";
}

nlohmann::json attempt_of(const Snapshot& snapshot, const Pod& pod) {
  const std::string cause = pod.stop ? pod.stop->message : pod.hindrance ? pod.hindrance->detail : "";
  return {{"uid", pod.uid},
          {"name", step_label(*snapshot.run, pod.origin.path)},
          {"item", pod.origin.item},
          {"inGang", !pod.group.empty()},
          {"state", step_state(*snapshot.run, pod)},
          {"created", format_time(pod.created)},
          {"started", time_or_null(pod.started_at)},
          {"ended", time_or_null(pod.ended_at)},
          {"requeues", pod.requeues.all},
          {"message", planner::naming_preemptor(snapshot, cause)},
          {"preemptor", planner::neighbouring_preemptor(snapshot, cause)}};
}

nlohmann::json attempt_of(const Run& run, const PastAttempt& past) {
  return {{"uid", past.pod_uid},
          {"name", step_label(run, past.path)},
          {"state", "Stopped"},
          {"created", format_time(past.created)},
          {"started", time_or_null(past.started)},
          {"ended", format_time(past.ended)},
          {"message", past.message},
          {"preemptor", past.preemptor}};
}

nlohmann::json run_in_brief(const RunStatus& run) {
  std::string reason = outcome_words(run);
  if (!run.waits.empty()) reason = run.waits.front().wait.subject + ": " + run.waits.front().message;
  return {{"namespace", run.ref.ns},    {"kind", run.ref.kind},
          {"name", run.ref.name},       {"created", format_time(run.created)},
          {"state", run.state},         {"outcome", or_null(run.outcome)},
          {"reason", std::move(reason)}};
}

nlohmann::json all_runs(const ClusterView& cluster, std::span<const RunStatus> runs) {
  std::map<std::string_view, const RunStatus*> by_uid;
  for (const RunStatus& each : runs) by_uid.emplace(each.ref.uid, &each);
  std::vector<const Run*> shown;
  for (const RunKey& key : cluster.cache.run_keys()) {
    const Run* run = cluster.cache.find_run(key);
    if (run != nullptr &&
        (by_uid.contains(run->ref.uid) || (run->ended && cluster.cache.site(run->ref.ns).ns.mode != Mode::kOff)))
      shown.push_back(run);
  }
  std::ranges::sort(shown, std::greater(), [](const Run* run) {
    return std::tuple(!run->ended, run->submitted, std::string_view(run->ref.name));
  });
  nlohmann::json list = nlohmann::json::array();
  for (const Run* run : shown)
    list.push_back(run->ended ? run_in_brief(status_of_ended(*run)) : run_in_brief(*by_uid.at(run->ref.uid)));
  return {{"runs", std::move(list)}};
}

nlohmann::json one_run(const ClusterView& cluster, std::span<const RunStatus> runs, const Run& run) {
  const auto status = std::ranges::find(runs, run.ref.uid, [](const RunStatus& each) { return each.ref.uid; });
  const RunStatus other = run.ended ? status_of_ended(run) : RunStatus{run.ref, run.created, "Not queued"};
  nlohmann::json result = status_as_data({status != runs.end() && !run.ended ? &*status : &other, 1})["runs"][0];
  const auto receipt = read_receipt(run.receipt);
  result.update({{"uid", run.ref.uid},
                 {"ended", time_or_null(run.ended_at)},
                 {"receipt", receipt ? nlohmann::json::parse(write_receipt(*receipt)) : nlohmann::json()},
                 {"steps", nlohmann::json::array()}});
  for (const PastAttempt& past : run.ledger.attempts) result["steps"].push_back(attempt_of(run, past));
  const Snapshot snapshot = cluster.cache.snapshot(run_key(run.ref));
  for (const Pod* pod : snapshot.pods) {
    if (!pod->origin.helper) result["steps"].push_back(attempt_of(snapshot, *pod));
  }
  for (const RunKey& key : result["cancelledBy"].is_null() ? std::vector<RunKey>() : cluster.cache.run_keys()) {
    const Run* winner = cluster.cache.find_run(key);
    if (winner != nullptr && winner->ref.ns == run.ref.ns && winner->ref.name == other.cancelled_by)
      result["cancelledByKind"] = winner->ref.kind;
  }
  return result;
}

}  // namespace

nlohmann::json page_data(const ClusterView& cluster, const std::string& ns, std::span<const RunStatus> runs,
                         std::string_view path, Time now) {
  std::vector<std::string> parts;
  boost::split(parts, path, boost::is_any_of("/"));
  if (path == "queues") return queues_as_data(queues_of(cluster, runs, ns), {});
  if (path == "runs") return all_runs(cluster, runs);
  if (parts.size() == 4 && parts[0] == "runs") {
    const auto run = cluster.cache.share_run(parts[1], parts[2], parts[3]);
    return run ? one_run(cluster, runs, *run) : nlohmann::json();
  }
  const auto* by = parts.size() == 3 && parts[0] == "usage" ? std::ranges::find(kUsageBys, parts[1]) : kUsageBys.end();
  if (by == kUsageBys.end()) return {};
  const auto age = parse_age(parts[2]);
  if (!age && parts[2] != "ever") return {{"error", parts[2] + " is not a duration, such as 7d or 12h."}};
  return usage_as_data(usage_of(cluster.cache, static_cast<UsageBy>(by - kUsageBys.begin()), age, now));
}

bool is_own_host(std::string_view host, std::string_view listen) {
  const auto without_port = [](std::string_view address) {
    const auto bracket = address.find(']');
    return boost::to_lower_copy(
        std::string(address.starts_with('[') ? address.substr(1, bracket - 1) : address.substr(0, address.find(':'))));
  };
  const std::string name = without_port(host);
  in6_addr parsed{};
  const bool is_address =
      inet_pton(AF_INET, name.c_str(), &parsed) == 1 || inet_pton(AF_INET6, name.c_str(), &parsed) == 1;
  return is_address || name == "localhost" || (!name.empty() && name == without_port(listen));
}

}  // namespace gangway::cli
