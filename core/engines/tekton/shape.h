// What a Task's pod asks for. Its steps run one after another, but are ordinary containers: their requests add up.
#pragma once

#include "core/base/json_view.h"
#include "core/model/run/run.h"

namespace gangway::tekton {

// Sets the requests of `spec`, and what goes with them. `overrides` is a TaskRun's spec, or an entry of a
// PipelineRun's taskRunSpecs.
void read_requests(JsonView task, JsonView overrides, Template& spec);

// A resource such as a GPU, which a container can have only whole, and only with a limit equal to its request.
bool is_extended_resource(std::string_view name);

}  // namespace gangway::tekton
