// A pipeline's tasks, and the TaskRuns made so far, as the run's tree.
#pragma once

#include <string>

#include "core/engines/tekton/catalog.h"
#include "core/engines/tekton/variables.h"
#include "core/model/run/run.h"

namespace gangway::tekton {

struct Pipeline {
  // The PipelineRun. Absent when a Pipeline is read alone.
  JsonView run;
  JsonView spec;
  // Where `spec` stands in the object that is read. Empty if it comes from another.
  std::string pointer;
  // The metadata of the Pipeline that the run refers to.
  JsonView metadata;
};

// The pod template that a PipelineRun gives to all of its tasks.
JsonView shared_pod_template(JsonView run);

// Adds the tasks' results to `variables`.
void expand(const Pipeline& pipeline, Catalog& catalog, Variables& variables, Run& run);

}  // namespace gangway::tekton
