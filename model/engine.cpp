#include "model/engine.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace gangway {

std::string Engine::trim(JsonView object) const {
  std::string metadata;
  for (const auto [key, value] : object["metadata"].members()) {
    if (key != "managedFields")
      metadata += fmt::format("{}{}:{}", metadata.empty() ? "" : ",", to_text(key), value.dump());
  }
  return fmt::format(R"({{"apiVersion":{},"kind":{},"metadata":{{{}}},"spec":{},"status":{}}})",
                     object["apiVersion"].dump(), object["kind"].dump(), metadata, object["spec"].dump(),
                     object["status"].dump());
}

void set_failure_message(const StatusWrite& write, JsonPatch& patch) {
  if (write.pod.phase == Pod::Phase::kFailed)
    patch.merge(write.object["status"]["message"], write.message, "/status/message");
}

JsonView controller_of(JsonView object) {
  for (const JsonView owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true()) return owner;
  }
  return {};
}

}  // namespace gangway
