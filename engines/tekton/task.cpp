#include "engines/tekton/task.h"

#include <algorithm>
#include <array>

#include "engines/tekton/shape.h"

namespace gangway::tekton {

TaskReader::TaskReader(TaskUse use) : use_(std::move(use)) {
  const std::array placements{use_.overrides["podTemplate"], use_.pod_template};
  common_ = {.name = use_.name,
             .open_keys = !use_.body,
             .shape = {task_requests(use_.body, use_.overrides), read_node_constraints(placements)},
             .sequential = is_sum_of_steps(use_.body, use_.overrides),
             .timeout = use_.timeout,
             .pointer = use_.pointer};
  for (const JsonView metadata : use_.metadata) {
    std::ranges::move(read_labels(metadata["labels"]), std::back_inserter(common_.labels));
  }
}

Settings TaskReader::settings(const Variables& variables) const {
  const auto read = [&](JsonView metadata) {
    return use_.final ? read_final_settings(metadata, variables.substitute())
                      : read_settings(metadata, variables.substitute());
  };
  Settings result;
  for (const JsonView metadata : use_.metadata) result.inherit(read(metadata));
  const Settings run_wide = read_settings(use_.run_metadata);
  const Settings as_written = read_settings(use_.mixed_metadata);
  for (const Setting& setting : read(use_.mixed_metadata)) {
    const Setting* runs = run_wide.find(setting.key);
    const bool own = runs == nullptr || *runs != *as_written.find(setting.key);
    if (own && result.find(setting.key) == nullptr) result.set(setting.key, setting.value);
  }
  // A pod can be ahead of what we know, and cannot make up for it: Tekton fills no variable into its metadata, and it
  // does not say whose a slot is. An open setting of this kind has it wait.
  const bool open = !use_.body || std::ranges::any_of(result, [](const Setting& setting) { return !setting.value; });
  if (open) result.set(Key::kAdmit, std::nullopt);
  return result;
}

std::shared_ptr<const Template> TaskReader::read(const Variables& variables) {
  Settings own = settings(variables);
  if (!last_ || last_->settings != own) {
    Template spec = common_;
    spec.settings = std::move(own);
    last_ = std::make_shared<const Template>(std::move(spec));
  }
  return last_;
}

}  // namespace gangway::tekton
