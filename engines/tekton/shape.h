// What a Task's pod asks for. Its steps run one after another, but are ordinary containers: their requests add up.
#pragma once

#include "base/json_view.h"
#include "model/resources.h"

namespace gangway::tekton {

// `overrides` is a TaskRun's spec, or an entry of a PipelineRun's taskRunSpecs.
Resources task_requests(JsonView task, JsonView overrides);

}  // namespace gangway::tekton
