#include "core/model/settings/policy.h"
#include "tests/catch.h"
#include "tests/core/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

std::vector<Finding> findings_for(std::string_view kind, std::string_view spec, std::string_view config_text = "") {
  const Yaml object(
      fmt::format("{{kind: {}, metadata: {{labels: {{gangway.dev/gang: 'true'}}}}, spec: {{{}}}}}", kind, spec));
  const Config config = parse_config(config_text, "config");
  const Namespace ns;
  return engine().advise(*object, engine().read_run(*object, Shelf()), {config, ns});
}

std::string advice_for(std::string_view kind, std::string_view spec) {
  std::string codes;
  for (const Finding& each : findings_for(kind, spec))
    codes += fmt::format("{} {};", severity_name(each.severity), each.code);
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
  CHECK(advice_for("PipelineRun", plain + ", timeouts: {pipeline: '0', tasks: '0'}").empty());
  CHECK(advice_for("PipelineRun", gang + claim) == "note gang-on-one-node;");
  CHECK(advice_for("PipelineRun", plain + claim).empty());
  CHECK(advice_for("PipelineRun", gang).empty());
  CHECK(advice_for("PipelineRun", "pipelineRef: {resolver: git}") == "note resolved-late;");
  CHECK(advice_for("PipelineRun", "pipelineSpec: {tasks: [{name: a, taskRef: {apiVersion: x/v1, kind: X}}]}") ==
        "note not-queued;");
}

TEST_CASE("timeouts are held against the cluster's default") {
  struct Row {
    std::string spec;
    std::string config;
    std::string findings;
  };
  const Row row = GENERATE(values<Row>({
      {"timeouts: {}", "", ""},
      {"timeouts: {pipeline: '0'}", "", ""},
      {"timeouts: {pipeline: '0', tasks: 2h}", "", "warning spec.timeouts.tasks;"},
      {"timeouts: {pipeline: 2h0m0s}", "tektonDefaultTimeout: 120m", "note spec.timeouts.pipeline;"},
      {"timeouts: {pipeline: 1h0m0s}", "tektonDefaultTimeout: 120m", "warning spec.timeouts.pipeline;"},
  }));
  CAPTURE(row.spec, row.config);
  std::string findings;
  const std::string pipeline = ", pipelineSpec: {tasks: [{name: a, taskSpec: {}}], finally: [{name: z, taskSpec: {}}]}";
  for (const Finding& each : findings_for("PipelineRun", row.spec + pipeline, row.config))
    findings += fmt::format("{} {};", severity_name(each.severity), each.path);
  CHECK(findings == row.findings);
  CHECK(findings_for("TaskRun", "taskSpec: {}, timeout: 2h", "tektonDefaultTimeout: 2h").at(0).severity ==
        Severity::kNote);
  CHECK(advice_for("TaskRun", "taskSpec: {}, timeout: 2h") == "warning timeout-in-queue;");
}

TEST_CASE("a task with a device is not told to set its resources as a whole") {
  const auto fix_for = [](const std::string& resource) {
    return findings_for("TaskRun",
                        "taskSpec: {steps: [{name: a, computeResources: {requests: {cpu: 1}}}, "
                        "{name: b, computeResources: {limits: {" +
                            resource + ": 1}}}]}")
        .at(0)
        .fix;
  };
  CHECK_THAT(fix_for("memory"), Contains("whole task"));
  CHECK_THAT(fix_for("x.io/gpu"), !Contains("whole task"));
}

}  // namespace
}  // namespace gangway::tekton
