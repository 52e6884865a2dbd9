// PipelineRuns and lone TaskRuns as the model's Run.
#pragma once

#include "core/base/json_view.h"
#include "core/model/run/engine.h"
#include "core/model/run/run.h"

namespace gangway::tekton {

// Also reads a Pipeline or a Task.
Run read_run(JsonView object, const Library& library);
// As Engine::template_settings.
std::string template_settings(JsonView object, const Library& library);

}  // namespace gangway::tekton
