#include "cli/ui/page_data.h"

#include <arpa/inet.h>
#include <boost/algorithm/string.hpp>

#include <algorithm>

#include "cli/json.h"
#include "cli/status/queue.h"
#include "cli/status/status.h"
#include "cli/usage/usage.h"

namespace gangway::cli {
namespace {

nlohmann::json time_or_null(Time time) { return time == Time() ? nlohmann::json() : nlohmann::json(format_time(time)); }

// The last name in a path, with the indexes of the loops around it: "/[1].trial(2)[0].train(0)" is "trial(2) train(0)".
std::string step_label(const Pod& pod) {
  std::vector<std::string> parts;
  boost::split(parts, pod.origin.path, boost::is_any_of("/."));
  for (std::string& part : parts) part = part.substr(0, part.find('['));
  std::erase(parts, "");
  return parts.empty() ? pod.name : boost::join(parts, " ");
}

const char* step_state(const Pod& pod) {
  if (pod.stop || (!pod.ended() && !pod.gated && (pod.eviction || pod.disruption))) return "Stopped";
  if (pod.ended()) return pod.phase == Pod::Phase::kSucceeded ? "Succeeded" : "Failed";
  return pod.gated ? "Waiting" : "Running";
}

nlohmann::json run_in_brief(const Run& run, const RunStatus* status) {
  nlohmann::json brief{{"namespace", run.ref.ns},
                       {"kind", run.ref.kind},
                       {"name", run.ref.name},
                       {"created", format_time(run.created)},
                       {"state", status != nullptr ? status->state : "Ended"},
                       {"reason", ""}};
  if (status != nullptr && !status->waits.empty())
    brief["reason"] = status->waits.front().wait.subject + ": " + status->waits.front().message;
  return brief;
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
  for (const Run* run : shown) list.push_back(run_in_brief(*run, run->ended ? nullptr : by_uid.at(run->ref.uid)));
  return {{"runs", std::move(list)}};
}

nlohmann::json one_run(const ClusterView& cluster, std::span<const RunStatus> runs, const Run& run) {
  const auto status = std::ranges::find(runs, run.ref.uid, [](const RunStatus& each) { return each.ref.uid; });
  const RunStatus ended{.ref = run.ref, .created = run.created, .state = run.ended ? "Ended" : "Not queued"};
  nlohmann::json result = status_as_data({status != runs.end() ? &*status : &ended, 1})["runs"][0];
  const auto receipt = read_receipt(run.receipt);
  result.update({{"uid", run.ref.uid},
                 {"ended", time_or_null(run.ended_at)},
                 {"receipt", receipt ? nlohmann::json::parse(write_receipt(*receipt)) : nlohmann::json()},
                 {"steps", nlohmann::json::array()}});
  for (const Pod* pod : cluster.cache.snapshot(run_key(run.ref)).pods) {
    if (pod->origin.helper) continue;
    result["steps"].push_back({{"uid", pod->uid},
                               {"name", step_label(*pod)},
                               {"inGang", !pod->group.empty()},
                               {"state", step_state(*pod)},
                               {"created", format_time(pod->created)},
                               {"started", time_or_null(pod->started_at)},
                               {"ended", time_or_null(pod->ended_at)},
                               {"requeues", pod->requeues.all},
                               {"message", pod->stop ? stored_message(*pod->stop) : ""}});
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
  const auto sums_by = static_cast<UsageBy>(by - kUsageBys.begin());
  return usage_as_data(usage_of(cluster.cache, sums_by, age ? now - *age : Time()), sums_by);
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
