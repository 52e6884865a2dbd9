// The names that Tekton gives to what it makes. Nothing else says which item of a matrix a TaskRun is.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gangway::tekton {

namespace label {
inline constexpr std::string_view kPipelineRun = "tekton.dev/pipelineRun";
inline constexpr std::string_view kPipelineRunUid = "tekton.dev/pipelineRunUID";
inline constexpr std::string_view kPipelineTask = "tekton.dev/pipelineTask";
inline constexpr std::string_view kMemberOf = "tekton.dev/memberOf";
}  // namespace label

// The first attempt is 0.
std::string pod_name(std::string_view task_run, std::size_t attempt);

// nullopt for a task without a matrix, and for a matrix with one combination.
std::optional<int> matrix_index(std::string_view task_run, std::string_view pipeline_run, std::string_view task);

// The Node::path of a pipeline's task, or of one item. A lone TaskRun's step has the empty name.
std::string task_path(std::string_view task, std::optional<int> index = std::nullopt);

}  // namespace gangway::tekton
