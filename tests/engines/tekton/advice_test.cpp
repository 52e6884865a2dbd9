#include <catch2/catch.hpp>

#include "model/policy.h"
#include "tests/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

std::string advice_for(std::string_view kind, std::string_view spec) {
  const Yaml object(
      fmt::format("{{kind: {}, metadata: {{labels: {{gangway.dev/gang: 'true'}}}}, spec: {{{}}}}}", kind, spec));
  const Config config;
  const Namespace ns;
  std::string codes;
  for (const Finding& each : engine().advise(*object, engine().read_run(*object, Shelf()), {config, ns})) {
    codes += fmt::format("{} {};", severity_name(each.severity), each.code);
  }
  return codes;
}

TEST_CASE("each finding has a run that provokes it, and a twin that does not") {
  const std::string two =
      "taskSpec: {stepTemplate: {computeResources: {requests: {cpu: 1}}}, steps: [{name: a}, {name: b}]}";
  CHECK(advice_for("TaskRun", two) == "note steps-add-up;");
  CHECK(advice_for("TaskRun", two + ", computeResources: {requests: {cpu: 1}}").empty());
  CHECK(advice_for("TaskRun", "taskSpec: {}, timeout: 1h0m0s") == "note timeout-in-queue;");
  CHECK(advice_for("TaskRun", "taskRef: {resolver: git}") == "note resolved-late;");
  CHECK(advice_for("TaskRun", "taskRef: {name: missing}").empty());

  const std::string plain = "pipelineSpec: {tasks: [{name: a, taskSpec: {}}]}";
  const std::string gang =
      "pipelineSpec: {tasks: [{name: a, taskSpec: {}, matrix: {params: [{name: i, value: [k, l]}]}}]}";
  const std::string claim = ", workspaces: [{name: w, persistentVolumeClaim: {claimName: c}}]";
  CHECK(advice_for("PipelineRun", plain + ", timeouts: {pipeline: 10m}") == "warning timeout-in-queue;");
  CHECK(advice_for("PipelineRun", plain + ", timeouts: {pipeline: 1h0m0s}") == "note timeout-in-queue;");
  CHECK(advice_for("PipelineRun", plain + ", timeouts: {pipeline: '0'}").empty());
  CHECK(advice_for("PipelineRun", gang + claim) == "note gang-on-one-node;");
  CHECK(advice_for("PipelineRun", plain + claim).empty());
  CHECK(advice_for("PipelineRun", gang).empty());
  CHECK(advice_for("PipelineRun", "pipelineRef: {resolver: git}") == "note resolved-late;");
  CHECK(advice_for("PipelineRun", "pipelineSpec: {tasks: [{name: a, taskRef: {apiVersion: x/v1, kind: X}}]}") ==
        "note not-queued;");
}

}  // namespace
}  // namespace gangway::tekton
