// Every engine that Gangway knows. A cluster may have any of them, or none.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/model/run/engine.h"

namespace gangway {

std::span<const Engine* const> engines();

struct EngineKind {
  const Engine* engine;
  ApiKind api;
};

// `api_version` may be a bare group, and its version is not compared.
std::optional<EngineKind> find_kind(std::string_view api_version, std::string_view kind);

// nullopt if the pod is no engine's.
std::optional<Origin> origin_of(JsonView pod);

}  // namespace gangway
