// The changes that Gangway makes to a Workflow.
#pragma once

#include <string_view>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"
#include "core/base/time.h"

namespace gangway::argo {

// Argo 4.0 writes the podMetadata over each template's metadata, and stores the result. This keeps a copy of each
// setting that both have.
void keep_settings(JsonView workflow, JsonPatch& patch);

// Ends one Suspend node. `argo resume` would end them all.
JsonPatch resume_patch(JsonView workflow, std::string_view node_id, Time now);

}  // namespace gangway::argo
