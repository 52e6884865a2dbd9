// Walks a workflow's templates as Argo will, and lays its status over them.
#pragma once

#include "core/engines/argo/catalog.h"
#include "core/engines/argo/status.h"
#include "core/engines/argo/variables.h"
#include "core/model/run/run.h"

namespace gangway::argo {

// Adds the entrypoint, the exit handler and the hooks to `run`. Recursion is followed as far as it has run.
void expand(Catalog& catalog, const WorkflowStatus& status, const Variables& globals, Run& run);

}  // namespace gangway::argo
