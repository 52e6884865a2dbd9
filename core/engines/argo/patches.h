// The changes that Gangway makes to a Workflow.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"
#include "core/base/time.h"

namespace gangway::argo {

// As Engine::kept_from.
nlohmann::json kept_from(JsonView before, JsonView replacement);

// Ends one Suspend node. `argo resume` would end them all.
JsonPatch resume_patch(JsonView workflow, std::string_view node_id, Time now);

}  // namespace gangway::argo
