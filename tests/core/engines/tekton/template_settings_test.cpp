// A run keeps the settings that it took from its Pipeline and its Tasks.

#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/core/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

constexpr std::string_view kStoredPipeline = "pipelineSpec: {tasks: [{name: a, taskRef: {name: build}}]}";

Shelf shelf_with(std::string_view pipeline_annotations, std::string_view task_labels) {
  Shelf shelf;
  shelf.put(
      fmt::format("{{kind: Pipeline, metadata: {{name: ship, annotations: {{{}}}}}, spec: {{tasks: [{{name: a, "
                  "taskRef: {{name: build}}}}]}}}}",
                  pipeline_annotations));
  shelf.put(fmt::format("{{kind: Task, metadata: {{name: build, labels: {{{}}}}}, spec: {{}}}}", task_labels));
  return shelf;
}

// The entry of a map of annotations.
std::string mark_on(std::string_view manifest, const Shelf& shelf) {
  return fmt::format("{}: '{}'", mark::kTemplateSettings, engine().template_settings(*Yaml(manifest), shelf));
}

TEST_CASE("editing or deleting a Pipeline or a Task does not change a PipelineRun") {
  const std::string kept =
      mark_on("{kind: PipelineRun, spec: {pipelineRef: {name: ship}}}",
              shelf_with("gangway.dev/admit: run", "kueue.x-k8s.io/queue-name: first, tier: gold"));
  const Shelf edited =
      shelf_with("gangway.dev/admit: step, gangway.dev/max-run-time: 1m", "kueue.x-k8s.io/queue-name: second");
  Shelf deleted;
  deleted.put_part("a", "run-a", "spec: {taskRef: {name: build}}, status: {taskSpec: {}}");
  const auto read = [](const Shelf& shelf, const std::string& annotations) {
    const Run run = shelf.run("pipelineRef: {name: ship}", kStoredPipeline, "annotations: {" + annotations + "}");
    return fmt::format("{} {} {} {}", value_of(run.settings, Key::kAdmit), value_of(run.settings, Key::kMaxRunTime),
                       value_of(at(run, "/a").spec->settings, Key::kQueue), at(run, "/a").spec->labels.size());
  };
  CHECK(read(edited, kept) == "run absent first 2");
  CHECK(read(deleted, kept) == "run absent first 2");
  CHECK(read(edited, "") == "step 1m second 1");
  // As Tekton copies them when the run starts.
  CHECK(read(edited, kept + ", gangway.dev/admit: step, gangway.dev/max-run-time: 1m") == "run absent first 2");
  CHECK(read(edited, kept + ", gangway.dev/max-run-time: 2m") == "run 2m first 2");
}

TEST_CASE("a TaskRun keeps its Task's settings, and its own stay its own") {
  const std::string kept =
      mark_on("{kind: TaskRun, metadata: {labels: {gangway.dev/max-run-time: 1m}}, spec: {taskRef: {name: build}}}",
              shelf_with("", "gangway.dev/admit: run"));
  const auto read = [&](std::string_view uid) {
    const Run run =
        shelf_with("", "gangway.dev/max-run-time: 1m")
            .read(fmt::format("{{kind: TaskRun, metadata: {{uid: '{}', labels: {{gangway.dev/max-run-time: 1m}}, "
                              "annotations: {{{}}}}}, spec: {{taskRef: {{name: build}}}}}}",
                              uid, kept));
    return value_of(run.settings, Key::kAdmit) + " " + value_of(run.settings, Key::kMaxRunTime);
  };
  CHECK(read("u") == "run 1m");
  CHECK(read("") == "absent 1m");
}

}  // namespace
}  // namespace gangway::tekton
