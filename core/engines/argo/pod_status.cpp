#include "core/engines/argo/pod_status.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/model/run/engine.h"

namespace gangway::argo {
namespace {

using nlohmann::json;

JsonView find_named(JsonView list, std::string_view name) {
  for (const JsonView each : list.items()) {
    if (each["name"].str() == name) return each;
  }
  return {};
}

JsonView variable_of(JsonView container, std::string_view name) { return find_named(container["env"], name); }

// Argo's own container, which saves the step's outputs. From 4.1, an `initlessPod` has `supervisor` in place of both
// `init` and `wait`. In any other pod, that name is free for an author's container.
std::string_view executor_name(JsonView spec) {
  return find_named(spec["initContainers"], "init") || find_named(spec["containers"], "wait") ? "wait" : "supervisor";
}

// An init-less pod that needs no supervisor has it on `main`.
JsonView find_template(JsonView spec) {
  for (const JsonView holder : {find_named(spec["initContainers"], "init"),
                                find_named(spec["containers"], "supervisor"), find_named(spec["containers"], "main")}) {
    if (const JsonView variable = variable_of(holder, "ARGO_TEMPLATE")) return variable;
  }
  return {};
}

// Only the step's template tells the members of a containerSet from its sidecars.
std::set<std::string, std::less<>> work_containers(JsonView spec) {
  std::set<std::string, std::less<>> names;
  const JsonView variable = find_template(spec);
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
  const auto executor = executor_name(spec);
  for (const JsonView each : spec["containers"].items()) {
    if (each["name"].str() != executor) names.insert(each["name"].text());
  }
  return names;
}

// Argo ends sidecars with a signal, and does not hold that against the step.
bool is_excused(JsonView container, std::string_view executor) {
  const auto code = container["state"]["terminated"]["exitCode"].integer().value_or(-1);
  return code == 0 || (container["name"].str() != executor && (code == kExitKilled || code == kExitTerminated));
}

// The controller and the executor both signal the step at this time. It is in the year 1 for a step that has none.
bool is_past_deadline(JsonView pod) {
  const auto deadline = parse_time(variable_of(pod.at_pointer("/spec/containers/0"), "ARGO_DEADLINE")["value"].str());
  if (deadline <= Time()) return false;
  for (const JsonView container : pod["status"]["containerStatuses"].items()) {
    if (parse_time(container["state"]["terminated"]["finishedAt"].str()) >= deadline) return true;
  }
  return false;
}

}  // namespace

void read_ending(JsonView pod, Origin& origin) {
  const JsonView status = pod["status"];
  bool any_ended = false;
  for (const JsonView container : status["containerStatuses"].items())
    any_ended |= static_cast<bool>(container["state"]["terminated"]);
  if (!any_ended) return;
  const auto executor = executor_name(pod["spec"]);
  bool all_excused = true;
  for (const JsonView container : status["containerStatuses"].items()) all_excused &= is_excused(container, executor);
  origin.report_cut_short =
      find_named(status["containerStatuses"], executor)["state"]["terminated"]["exitCode"].integer() > 0;
  origin.past_deadline = is_past_deadline(pod);
  const auto work = work_containers(pod["spec"]);
  origin.work = read_work(pod, [&](std::string_view name) { return work.contains(name); });
  origin.only_sidecars_failed = status["phase"].str() == "Failed" && status["message"].str().empty() && all_excused &&
                                origin.work.state == Work::State::kSucceeded;
}

bool is_steps_own(JsonView pod, std::string_view container) { return work_containers(pod["spec"]).contains(container); }

// Each member of a containerSet has a node, which its own exit code decides. `argo retry` would pass over a success.
json failed_status(JsonView stored, JsonView written, const Stop& stop, Time now) {
  const auto work = work_containers(stored["spec"]);
  const auto is_work = [&](std::string_view name) { return work.contains(name); };
  const auto name = executor_name(stored["spec"]);
  const JsonView executor = find_named(stored["spec"]["containers"], name);
  if (!executor || !takes_pod_away(stop.cause))
    return {{"phase", "Failed"}, {"message", stop.message}, {"containerStatuses", without_successes(written, is_work)}};

  // Argo makes the node Error, which retryPolicy OnError asks for, only if the pod has no message and the executor is
  // the first container to have failed. "pod deleted" is what Argo itself would say, and authors' expressions look for
  // it.
  const auto as_stored = [&](std::string_view list) {
    return stored["status"][list] ? json::parse(stored["status"][list].dump()) : json::array();
  };
  json containers = as_stored("containerStatuses");
  auto found =
      std::find_if(containers.begin(), containers.end(), [&](const json& each) { return each["name"] == name; });
  if (found == containers.end())
    found = containers.insert(containers.end(), json{{"name", name}, {"image", executor["image"].str()}});
  (*found)["ready"] = false;
  (*found)["state"] = {{"terminated",
                        {{"exitCode", kExitTerminated},
                         {"reason", "pod deleted"},
                         {"message", stop.message},
                         {"finishedAt", format_time(now)}}}};
  return {{"phase", "Failed"},
          {"message", nullptr},
          {"containerStatuses", std::move(containers)},
          {"initContainerStatuses", as_stored("initContainerStatuses")}};
}

}  // namespace gangway::argo
