// What a Task's pod asks for. Its steps run one after another, but are ordinary containers: their requests add up.
#pragma once

#include "base/json_view.h"
#include "model/resources.h"

namespace gangway::tekton {

// `overrides` is a TaskRun's spec, or an entry of a PipelineRun's taskRunSpecs.
Resources task_requests(JsonView task, JsonView overrides);
// Whether that is more than any of its steps needs, because several of them have requests of their own.
bool is_sum_of_steps(JsonView task, JsonView overrides);

}  // namespace gangway::tekton
