#include "core/engines/tekton/task.h"

#include <algorithm>
#include <functional>

#include "core/engines/tekton/shape.h"
#include "core/model/kubernetes/constraints.h"
#include "core/model/run/engine.h"

namespace gangway::tekton {

TaskReader::TaskReader(TaskUse use) : use_(std::move(use)) {
  // The second name is v1beta1's.
  const JsonView own = use_.overrides["podTemplate"];
  pod_templates_ = {own ? own : use_.overrides["taskPodTemplate"], use_.pod_template};
  constraints_vary_ = std::ranges::any_of(pod_templates_, [](JsonView each) { return has_variables(each.text()); });
  common_ = {.name = use_.name,
             .open_keys = !use_.body,
             .follows_helper = use_.follows_helper,
             .timeout = use_.timeout,
             .default_timeout = use_.default_timeout,
             .pointer = use_.pointer};
  read_requests(use_.body, use_.overrides, common_);
  if (!constraints_vary_) read_constraints(pod_templates_, Variables().substitute(), common_);
  common_.shape.wants_topology = std::ranges::any_of(
      use_.propagated, [](JsonView metadata) { return has_topology_request(metadata["annotations"]); });
  for (const JsonView metadata : use_.propagated) read_provisioning(metadata, Variables().substitute(), common_);
  for (const JsonView metadata : use_.metadata) {
    std::ranges::move(read_labels(metadata["labels"]), std::back_inserter(common_.labels));
  }
}

Settings TaskReader::settings(const Variables& variables) const {
  const auto read = [&](JsonView metadata) {
    if (use_.final) return read_final_settings(metadata, variables.substitute());
    Settings found = read_settings(metadata, variables.substitute());
    if (use_.body) refuse_stuck_key(found, metadata, std::bind_front(&Variables::is_undeclared_parameter, &variables));
    return found;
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
  if (last_ && last_->settings == own && !constraints_vary_) return last_;
  Template spec = common_;
  spec.settings = std::move(own);
  if (constraints_vary_) read_constraints(pod_templates_, variables.substitute(), spec);
  if (!last_ || *last_ != spec) last_ = std::make_shared<const Template>(std::move(spec));
  return last_;
}

}  // namespace gangway::tekton
