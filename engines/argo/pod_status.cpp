#include "engines/argo/pod_status.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "model/engine.h"

namespace gangway::argo {
namespace {

using nlohmann::json;

// Argo's own container, which saves the step's outputs.
constexpr std::string_view kWait = "wait";
constexpr int kKilled = 137;
constexpr int kTerminated = 143;

JsonView find_named(JsonView list, std::string_view name) {
  for (const JsonView each : list.items()) {
    if (each["name"].str() == name) return each;
  }
  return {};
}

// Only the step's template tells the members of a containerSet from its sidecars.
std::set<std::string, std::less<>> work_containers(JsonView spec) {
  std::set<std::string, std::less<>> names;
  const JsonView executor = find_named(spec["initContainers"], "init");
  const JsonView variable = find_named(executor["env"], "ARGO_TEMPLATE");
  const auto text = variable["value"].str();
  if (text.find(R"("containerSet")") != std::string_view::npos) {
    JsonParser parser;
    for (const JsonView each : parser.try_parse(text)["containerSet"]["containers"].items())
      names.insert(each["name"].text());
  }
  if (!names.empty()) return names;
  // Argo moves a large template to a ConfigMap, and any container may then be a member.
  const bool is_elsewhere = variable && !text.starts_with('{');
  if (!is_elsewhere && find_named(spec["containers"], "main")) return {"main"};
  for (const JsonView each : spec["containers"].items()) {
    if (each["name"].str() != kWait) names.insert(each["name"].text());
  }
  return names;
}

// Argo ends sidecars with a signal, and does not hold that against the step.
bool is_excused(JsonView container) {
  const auto code = container["state"]["terminated"]["exitCode"].integer().value_or(-1);
  return code == 0 || (container["name"].str() != kWait && (code == kKilled || code == kTerminated));
}

}  // namespace

void read_ending(JsonView pod, Origin& origin) {
  const JsonView status = pod["status"];
  bool any_ended = false;
  bool all_excused = true;
  for (const JsonView container : status["containerStatuses"].items()) {
    any_ended |= static_cast<bool>(container["state"]["terminated"]);
    all_excused &= is_excused(container);
  }
  if (!any_ended) return;
  origin.report_cut_short =
      find_named(status["containerStatuses"], kWait)["state"]["terminated"]["exitCode"].integer() > 0;
  const auto work = work_containers(pod["spec"]);
  origin.work = read_work(pod, [&](std::string_view name) { return work.contains(name); });
  origin.only_sidecars_failed = status["phase"].str() == "Failed" && status["message"].str().empty() && all_excused &&
                                origin.work.state == Work::State::kSucceeded;
}

json failed_status(JsonView stored, const std::string& message, Time now) {
  const JsonView wait = find_named(stored["spec"]["containers"], kWait);
  if (!wait || !is_loss_of_pod(read_cause(message))) return {{"phase", "Failed"}, {"message", message}};

  // Argo makes the node Error, which retryPolicy OnError asks for, only if the pod has no message and `wait` is the
  // first container to have failed. "pod deleted" is what Argo itself would say, and authors' expressions look for it.
  const auto as_stored = [&](std::string_view list) {
    return stored["status"][list] ? json::parse(stored["status"][list].dump()) : json::array();
  };
  json containers = as_stored("containerStatuses");
  auto found =
      std::find_if(containers.begin(), containers.end(), [](const json& each) { return each["name"] == kWait; });
  if (found == containers.end())
    found = containers.insert(containers.end(), json{{"name", kWait}, {"image", wait["image"].str()}});
  (*found)["ready"] = false;
  (*found)["state"] = {
      {"terminated",
       {{"exitCode", kTerminated}, {"reason", "pod deleted"}, {"message", message}, {"finishedAt", format_time(now)}}}};
  return {{"phase", "Failed"},
          {"message", nullptr},
          {"containerStatuses", std::move(containers)},
          {"initContainerStatuses", as_stored("initContainerStatuses")}};
}

}  // namespace gangway::argo
