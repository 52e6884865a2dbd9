#include "core/objects/explanation.h"

#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

nlohmann::json not_admitted(const std::string& message, Time now) {
  return {{"type", mark::kAdmitted},
          {"status", "False"},
          {"reason", "Unschedulable"},
          {"message", message},
          {"lastProbeTime", format_time(now)}};
}

}  // namespace

std::string first_explanation(std::string_view version, const std::string& message, Time now) {
  nlohmann::json condition = not_admitted(message, now);
  condition["lastTransitionTime"] = format_time(now);
  JsonPatch patch;
  patch.test("/metadata/resourceVersion", version);
  patch.add("/status/conditions/0", condition);
  return patch.text();
}

std::string next_explanation(std::string_view uid, const std::string& message, Time now) {
  using nlohmann::json;
  const json condition =
      message.empty() ? json{{"type", mark::kAdmitted}, {"$patch", "delete"}} : not_admitted(message, now);
  return to_text({{"metadata", {{"uid", uid}}}, {"status", {{"conditions", json::array({condition})}}}});
}

}  // namespace gangway
