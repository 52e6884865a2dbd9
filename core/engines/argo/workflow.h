// A Workflow as the model's Run.
#pragma once

#include "core/base/json_view.h"
#include "core/model/run/engine.h"
#include "core/model/run/run.h"

namespace gangway::argo {

// On a run, Argo does not look at it again. On a pod, Argo has read its end.
inline constexpr std::string_view kCompletedLabel = "workflows.argoproj.io/completed";

// Also reads a WorkflowTemplate, ClusterWorkflowTemplate or CronWorkflow.
Run read_workflow(JsonView object, const Library& library);
// As Engine::template_settings.
std::string template_settings(JsonView object, const Library& library);

}  // namespace gangway::argo
