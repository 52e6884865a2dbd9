#include "core/engines/tekton/timeouts.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/engines/tekton/record.h"
#include "core/model/stored/names.h"

namespace gangway::tekton {
namespace {

using nlohmann::json;

JsonView own_timeout(JsonView object) {
  const JsonView spec = object["spec"];
  return spec["timeouts"] ? spec["timeouts"]["pipeline"] : spec["timeout"];
}

// Tekton is to go on refusing a part that is longer than the whole.
bool has_part_longer_than(JsonView timeouts, Duration whole) {
  const auto is_longer = [&](JsonView part) { return part && read_timeout(part).value_or(Duration::max()) > whole; };
  return whole > Duration(0) && (is_longer(timeouts["tasks"]) || is_longer(timeouts["finally"]));
}

json without_defaults(JsonView object) {
  if (object["kind"].str() == "TaskRun") return {{"timeout", "0s"}};
  // Without the other two, Tekton would give each TaskRun its default.
  json timeouts{{"pipeline", "0s"}};
  if (const JsonView written = object["spec"]["timeouts"]; !written["tasks"] && !written["finally"])
    timeouts.update({{"tasks", "0s"}, {"finally", "0s"}});
  return {{"timeouts", std::move(timeouts)}};
}

}  // namespace

JsonPatch take_over_timeout(JsonView object, std::optional<Duration> configured) {
  // A TaskRun gets a copy of its PipelineRun's annotations, so the note names the kind that it is about.
  const std::string note = fmt::format("unset on {}", object["kind"].str());
  const JsonView timeout = own_timeout(object);
  const bool is_tektons_default = timeout && object["metadata"]["annotations"][mark::kDefaultTimeout].str() == note;
  JsonPatch patch;
  if (is_managed_elsewhere(object) || (timeout && !is_tektons_default)) return patch;
  json changes;
  json& kept = changes["metadata"]["annotations"][mark::kDefaultTimeout];
  const Duration filled_in = read_timeout(timeout).value_or(Duration(0));
  if (!timeout) {
    kept = note;
  } else if (!has_part_longer_than(object["spec"]["timeouts"], filled_in)) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(configured.value_or(filled_in)).count();
    if (seconds > 0) kept = fmt::format("{}s", seconds);
    changes["spec"] = without_defaults(object);
  }
  patch.merge(object, changes);
  return patch;
}

std::optional<Duration> kept_timeout(JsonView object) {
  if (read_timeout(own_timeout(object))) return std::nullopt;
  return read_timeout(object["metadata"]["annotations"][mark::kDefaultTimeout]);
}

bool has_own_timeout(JsonView object) { return static_cast<bool>(own_timeout(object)); }

bool is_managed_elsewhere(JsonView object) {
  const JsonView manager = object["spec"]["managedBy"];
  return manager && manager.str() != "tekton.dev/pipeline";
}

}  // namespace gangway::tekton
