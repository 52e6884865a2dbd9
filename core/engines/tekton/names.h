// The names that Tekton gives to what it makes. Nothing else says which item of a matrix a TaskRun is.
#pragma once

#include <string>
#include <string_view>
#include <variant>

namespace gangway::tekton {

namespace label {
inline constexpr std::string_view kPipelineRun = "tekton.dev/pipelineRun";
inline constexpr std::string_view kPipelineRunUid = "tekton.dev/pipelineRunUID";
inline constexpr std::string_view kPipelineTask = "tekton.dev/pipelineTask";
inline constexpr std::string_view kMemberOf = "tekton.dev/memberOf";
}  // namespace label

// The first attempt is 0.
std::string pod_name(std::string_view task_run, std::size_t attempt);

// Which TaskRun of a task one is: nothing for the only one, its index in a matrix, or its own name where Tekton has
// named it after an entry of `include`, as it does from 1.19.
using Item = std::variant<std::monostate, int, std::string>;

Item matrix_item(std::string_view task_run, std::string_view pipeline_run, std::string_view task);
// The item of the TaskRun that Tekton would name after that entry of `include`.
Item included_item(std::string_view pipeline_run, std::string_view task, std::string_view entry);

// The Node::path of a pipeline's task, or of one item. A lone TaskRun's step has the empty name.
std::string task_path(std::string_view task, const Item& item = {});

}  // namespace gangway::tekton
