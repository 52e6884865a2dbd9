#include "cli/plan/parameters.h"

#include <nlohmann/json.hpp>

#include "tests/catch.h"
#include "tests/cli/objects.h"

namespace gangway::cli {
namespace {

nlohmann::json json_of_yaml(const std::string& yaml) { return nlohmann::json::parse(read_yaml(yaml).at(0).json); }

nlohmann::json with_spec(const std::string& kind, const std::string& spec) {
  const std::string api = kind.find("Workflow") == std::string::npos ? "tekton.dev/v1" : "argoproj.io/v1alpha1";
  return json_of_yaml("{apiVersion: " + api + ", kind: " + kind + ", metadata: {namespace: a}, spec: " + spec + "}");
}

TEST_CASE("a parameter's value goes where its engine reads it") {
  struct Case {
    std::string kind;
    std::string spec;
    // Merged into the spec. Empty if the manifest does not take the parameter.
    std::string change;
    std::string value = "7";
  };
  const std::string argument = "{arguments: {parameters: [{name: size, value: '7'}]}}";
  const std::string param = "{params: [{name: size, value: '7'}]}";
  const std::string list = "{params: [{name: size, value: [a, b]}]}";
  const std::string takes_list = "{pipelineSpec: {params: [{name: size, type: array}]}}";
  const std::vector<Case> cases{
      {"Workflow", "{arguments: {parameters: [{name: size, valueFrom: {}}]}}", argument},
      {"Workflow", "{arguments: {parameters: [{name: size, value: [1]}]}}", argument},
      {"Workflow", "{arguments: {parameters: [{name: other, value: x}]}}", ""},
      {"Workflow", "{workflowTemplateRef: {name: shared}}", argument},
      {"Workflow", "{workflowTemplateRef: {name: shared, clusterScope: true}}", ""},
      {"Workflow", "{entrypoint: main, templates: [{name: main, inputs: {parameters: [{name: size}]}}]}", argument},
      {"Workflow", "{entrypoint: main, templates: [{name: inner, inputs: {parameters: [{name: size}]}}]}", ""},
      {"Workflow", "{arguments: 3, podSpecPatch: '{{workflow.parameters.size}}'}", argument},
      {"Workflow", "{podSpecPatch: '{{workflow.parameters.size-2}}'}", ""},
      {"WorkflowTemplate", "{arguments: {parameters: [{name: size}]}}", argument},
      {"CronWorkflow", "{workflowSpec: {workflowTemplateRef: {name: shared}}}", "{workflowSpec: " + argument + "}"},
      {"PipelineRun", "{pipelineRef: {name: shared}}", param},
      {"PipelineRun", "{pipelineRef: {name: absent}}", ""},
      {"PipelineRun", "{params: [{name: size, value: '1'}]}", param},
      {"PipelineRun", takes_list, list, "a,b"},
      {"PipelineRun", takes_list, list, "[a, b]"},
      {"PipelineRun", "{params: [{name: size, value: [c]}]}", list, "a,b"},
      {"TaskRun", "{taskSpec: {params: [{name: size, type: object}]}}", "{params: [{name: size, value: {a: b}}]}",
       "{a: b}"},
      {"Pipeline", "{params: [{name: size, default: '1'}]}", "{params: [{name: size, default: '7'}]}"},
      {"Task", "{params: [{name: size}]}", "{params: [{name: size, default: '7'}]}"},
  };
  Cache library;
  add_yaml(library, R"(
{apiVersion: tekton.dev/v1, kind: Pipeline, metadata: {namespace: a, name: shared}, spec: {params: [{name: size}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, metadata: {namespace: a, name: shared},
 spec: {arguments: {parameters: [{name: size, value: "1"}]}}}
)");
  for (const Case& each : cases) {
    INFO(each.kind << " " << each.spec);
    auto object = with_spec(each.kind, each.spec);
    auto wanted = object;
    if (!each.change.empty()) wanted["spec"].merge_patch(json_of_yaml(each.change));
    CHECK(set_parameters(object, {{"size", each.value}}, library).contains("size") == !each.change.empty());
    CHECK(object.dump() == wanted.dump());
  }
}

TEST_CASE("a value that is not of its parameter's type is refused") {
  const auto [type, value] = GENERATE(table<std::string, std::string>({{"array", "[a"}, {"object", "a"}}));
  auto object = with_spec("Task", "{params: [{name: size, type: " + type + "}]}");
  CHECK_THROWS_WITH(set_parameters(object, {{"size", value}}, Cache()), Contains("parameter size is an " + type));
}

}  // namespace
}  // namespace gangway::cli
