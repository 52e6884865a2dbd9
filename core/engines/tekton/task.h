// A Task, as one run uses it, as the model's Template.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "core/base/json_view.h"
#include "core/engines/tekton/variables.h"
#include "core/model/run/run.h"

namespace gangway::tekton {

struct TaskUse {
  std::string name;
  // Absent until a resolver has fetched it.
  JsonView body;
  // Where its settings stand, the nearest first.
  std::vector<JsonView> metadata;
  // For a Task that only its TaskRun shows: the metadata of that, and of the run, which Tekton has laid over it.
  JsonView mixed_metadata;
  JsonView run_metadata;
  // All the metadata whose annotations Tekton passes on to the pod.
  std::vector<JsonView> propagated;
  // A TaskRun's spec, or an entry of a PipelineRun's taskRunSpecs.
  JsonView overrides;
  // The run's own, beneath that of `overrides`.
  JsonView pod_template;
  std::optional<Duration> timeout;
  bool default_timeout = false;
  bool follows_helper = false;
  std::string pointer;
  // The task's variables will get no further values.
  bool final = false;
};

class TaskReader {
 public:
  explicit TaskReader(TaskUse use);

  // Items of a matrix that come out the same share one.
  std::shared_ptr<const Template> read(const Variables& variables);

 private:
  [[nodiscard]] Settings settings(const Variables& variables) const;

  TaskUse use_;
  // The nearest first.
  std::array<JsonView, 2> pod_templates_;
  bool constraints_vary_ = false;
  Template common_;
  std::shared_ptr<const Template> last_;
};

}  // namespace gangway::tekton
