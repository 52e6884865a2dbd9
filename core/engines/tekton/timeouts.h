// Tekton's default timeout runs in the queue, and no timeout can be changed once a run exists. So the webhook turns the
// default off in a new run, and keeps its length in mark::kDefaultTimeout for core/planner/timeouts.h.
#pragma once

#include <optional>

#include "core/base/json_patch.h"
#include "core/base/time.h"

namespace gangway::tekton {

// Before Tekton's defaulting this notes that no timeout was written. Afterwards it takes over what Tekton has filled
// in.
JsonPatch take_over_timeout(JsonView object, std::optional<Duration> configured);

// The timeout that Gangway keeps for a PipelineRun or a TaskRun. nullopt if its timeout is Tekton's.
std::optional<Duration> kept_timeout(JsonView object);
bool has_own_timeout(JsonView object);

// Tekton ignores a run whose spec.managedBy names another controller.
bool is_managed_elsewhere(JsonView object);

}  // namespace gangway::tekton
