// Walks a workflow's templates as Argo will, and lays its status over them.
#pragma once

#include "engines/argo/catalog.h"
#include "engines/argo/status.h"
#include "engines/argo/variables.h"
#include "model/run.h"

namespace gangway::argo {

// Adds the entrypoint, the exit handler and the hooks to `run`. Recursion is followed as far as it has run.
void expand(Catalog& catalog, const Status& status, const Variables& globals, Run& run);

}  // namespace gangway::argo
