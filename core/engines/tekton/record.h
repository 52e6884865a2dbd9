// What a TaskRun says about its step.
#pragma once

#include <optional>
#include <string>

#include "core/base/json_view.h"
#include "core/model/run/run.h"

namespace gangway::tekton {

// A TaskRun of a pipeline with only what is read of it. Most of the rest repeats the pipeline.
std::string trim_part(JsonView task_run);

// Of a PipelineRun or a TaskRun. A failure that will be retried never shows: Tekton starts the retry in the same write.
Progress progress_of(JsonView run);

// nullopt unless the PipelineRun or TaskRun has ended.
std::optional<RunResult> result_of(JsonView run);

// The TaskRun's pod cannot be created for now, and Tekton will try again.
bool is_refused(JsonView task_run);

// nullopt for a timeout that is absent or zero, which is Tekton's "never".
std::optional<Duration> read_timeout(JsonView timeout);
std::optional<Time> deadline_of(JsonView since, JsonView timeout);

// Fills in the node's current attempt, and closes the attempts that Tekton is done with.
void read_record(JsonView task_run, Node& node, Run& run);

}  // namespace gangway::tekton
