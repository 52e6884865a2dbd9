#include "core/engines/engines.h"

#include <array>

#include "core/engines/argo/argo.h"
#include "core/engines/tekton/tekton.h"

namespace gangway {

std::span<const Engine* const> engines() {
  static const std::array all{&argo::engine(), &tekton::engine()};
  return all;
}

std::optional<EngineKind> find_kind(std::string_view api_version, std::string_view kind) {
  const auto group = api_version.substr(0, api_version.find('/'));
  for (const Engine* engine : engines()) {
    for (const ApiKind& api : engine->kinds()) {
      if (api.group == group && api.kind == kind) return EngineKind{engine, api};
    }
  }
  return std::nullopt;
}

std::optional<Origin> origin_of(JsonView pod) {
  for (const Engine* engine : engines()) {
    if (auto origin = engine->origin_of(pod)) return origin;
  }
  return std::nullopt;
}

}  // namespace gangway
