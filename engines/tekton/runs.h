// PipelineRuns and lone TaskRuns as the model's Run.
#pragma once

#include "base/json_view.h"
#include "model/engine.h"
#include "model/run.h"

namespace gangway::tekton {

// Also reads a Pipeline.
Run read_pipeline_run(JsonView object, const Library& library);
// Also reads a Task.
Run read_task_run(JsonView object, const Library& library);

}  // namespace gangway::tekton
