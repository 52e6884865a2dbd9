#include <nlohmann/json.hpp>

#include "core/engines/tekton/names.h"
#include "tests/catch.h"
#include "tests/core/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

std::optional<Origin> origin(std::string_view name, std::string_view owner, std::string_view labels) {
  return engine().origin_of(*Yaml(fmt::format(
      "metadata: {{name: {}, namespace: ns, labels: {{{}}}, ownerReferences: [{{uid: own, controller: true, {}}}]}}",
      name, labels, owner)));
}

Origin step(std::string_view run, std::string_view task, std::string_view task_run, std::string_view pod = "pod") {
  return origin(pod, fmt::format("apiVersion: tekton.dev/v1, kind: TaskRun, name: {}", task_run),
                fmt::format("tekton.dev/taskRun: x, tekton.dev/pipelineRun: {}, tekton.dev/pipelineRunUID: u, "
                            "tekton.dev/pipelineTask: '{}', tekton.dev/memberOf: finally",
                            run, task))
      .value_or(Origin());
}

TEST_CASE("a pod alone gives its run, path and attempt") {
  const Origin first = step("run", "train", "run-train-12", "run-train-12-pod");
  CHECK(*first.run == RunRef{"tekton.dev/v1", "PipelineRun", "ns", "run", "u"});
  CHECK(first.path == "/train(12)");
  CHECK(first.instance == "run-train-12-pod");
  CHECK(first.first_attempt);
  CHECK(first.exit);
  CHECK_FALSE(step("run", "train", "run-train-12", "run-train-12-pod-retry1").first_attempt);
}

TEST_CASE("a number at the end of a task's name is no index") {
  CHECK(step("run", "stage-1", "run-stage-1").path == "/stage-1");
  CHECK(step("run", "stage-1", "run-stage-1-1").path == "/stage-1(1)");
}

TEST_CASE("an item that is named after an entry of `include` has that name, even one that ends in a number") {
  CHECK(step("run", "train", "run-train-chief").path == "/train(run-train-chief)");
  CHECK(step("run", "train", "run-train-python-3").path == "/train(run-train-python-3)");
}

// The hashes are md5sum's. tests/cluster/test_tekton.py has Tekton itself shorten names.
TEST_CASE("shortened names keep their meaning") {
  const std::string run(60, 'r');
  CHECK(step(run, "stage-1", std::string(23, 'r') + "fc58ac6720764672e18f97efd7ef704e-stage-1").path == "/stage-1");
  CHECK(step(run, "stage-1", std::string(21, 'r') + "fc58ac6720764672e18f97efd7ef704e-stage-1-3").path ==
        "/stage-1(3)");
  CHECK(pod_name(run, 0) == std::string(27, 'r') + "fc58ac6720764672e18f97efd7ef704e-pod");
  CHECK(pod_name(run, 2) == std::string(20, 'r') + "fc58ac6720764672e18f97efd7ef704e-pod-retry2");

  // What is left of this task's name looks like an index.
  const std::string task = std::string(25, 't') + "-7" + std::string(36, 't');
  CHECK(step("run", task, "run59292d3df21ecc5c435c4dc2f4ae74ce-" + task.substr(0, 27)).path == "/" + task);
  CHECK(step("run", task, "run59292d3df21ecc5c435c4dc2f4ae74ce-" + task.substr(0, 25) + "-3").path ==
        "/" + task + "(3)");
}

TEST_CASE("a lone TaskRun is its pod's run") {
  const auto lone =
      origin("t-pod", "apiVersion: tekton.dev/v1, kind: TaskRun, name: t", "tekton.dev/taskRun: t").value_or(Origin());
  CHECK(*lone.run == RunRef{"tekton.dev/v1", "TaskRun", "ns", "t", "own"});
  CHECK(at(Shelf().read("{kind: TaskRun, spec: {taskSpec: {}}}"), lone.path).kind == Node::Kind::kStep);
}

TEST_CASE("labels alone make no step, and the affinity assistant is a helper") {
  constexpr std::string_view kLabels = "tekton.dev/pipelineRun: run, app.kubernetes.io/component: affinity-assistant";
  CHECK_FALSE(origin("p", "apiVersion: batch/v1, kind: Job", "tekton.dev/taskRun: t"));
  CHECK_FALSE(origin("p", "apiVersion: example.com/v1, kind: TaskRun", "tekton.dev/taskRun: t"));
  CHECK_FALSE(origin("p", "apiVersion: batch/v1, kind: Job", kLabels));
  const Origin helper = origin("p", "apiVersion: apps/v1, kind: StatefulSet", kLabels).value_or(Origin());
  CHECK(helper.helper);
  CHECK(helper.run->name == "run");
}

TEST_CASE("a TaskRun is a part only if its owner and its labels agree, and is then kept small") {
  const auto task_run = [](std::string_view uid, std::string_view controller) {
    return Yaml(fmt::format(
        "{{kind: TaskRun, metadata: {{ownerReferences: [{{apiVersion: tekton.dev/v1, kind: PipelineRun, uid: u, "
        "controller: {}}}], annotations: {{note: {}}}, labels: {{tekton.dev/pipelineRun: run, tekton.dev/pipelineTask: "
        "a, "
        "tekton.dev/pipelineRunUID: {}}}}}, spec: {{taskRef: {{name: t}}}}, status: {{taskSpec: {{steps: [{{script: "
        "{}}}]}}}}}}",
        controller, std::string(5000, 'x'), uid, std::string(5000, 'x')));
  };
  CHECK(engine().part_of(*task_run("u", "true")) == "u");
  CHECK_FALSE(engine().part_of(*task_run("other", "true")));
  CHECK_FALSE(engine().part_of(*task_run("u", "false")));
  CHECK(engine().trim(*task_run("u", "true")).size() < 300);
}

TEST_CASE("a stopped pod is called evicted only where it has no step's logs to lose") {
  constexpr const char* kRunning = "running: {}";
  constexpr const char* kKilled = "terminated: {exitCode: 143, reason: Error}";
  const auto [before, after, metadata, of_pod, of_step] =
      GENERATE_COPY(table<std::string, std::string, std::string, std::string, std::string>({
          {kRunning, kKilled, "", "", "why"},
          {kRunning, "terminated: {exitCode: 0, reason: Completed}", "", "", "why"},
          {kRunning, "terminated: {exitCode: 137, reason: OOMKilled}", "", "", "OOMKilled"},
          {kRunning, kKilled, "deletionTimestamp: '2026-01-01T00:00:00Z'", "Evicted", "Error"},
          {"waiting: {}", "terminated: {exitCode: 137, reason: ContainerStatusUnknown}", "", "Evicted", ""},
      }));
  CAPTURE(before, after, metadata);
  const auto pod = [of_both = metadata](std::string_view state) {
    return Yaml(fmt::format("{{metadata: {{{}}}, status: {{containerStatuses: [{{name: step-a, state: {{{}}}}}]}}}}",
                            of_both, state));
  };
  const nlohmann::json status = engine().failed_status(*pod(before), *pod(after), {.message = "why"}, Time());
  CHECK(status.value("phase", "") == "Failed");
  CHECK(status.value("reason", "") == of_pod);
  CHECK(status.value(nlohmann::json::json_pointer("/containerStatuses/0/state/terminated/reason"), "") == of_step);
}

}  // namespace
}  // namespace gangway::tekton
