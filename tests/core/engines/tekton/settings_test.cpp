#include <nlohmann/json.hpp>

#include "tests/catch.h"
#include "tests/core/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

TEST_CASE("taskRunSpecs beat a Task's own settings") {
  Shelf shelf;
  shelf.put(
      "{kind: Task, metadata: {name: t, labels: {kueue.x-k8s.io/queue-name: gpu, gangway.dev/gang: layer}}, spec: {}}");
  const Run run = shelf.run(R"(pipelineSpec: {tasks: [{name: a, taskRef: {name: t}}, {name: b, taskRef: {name: t}}]},
    taskRunSpecs: [{pipelineTaskName: b, metadata: {labels: {kueue.x-k8s.io/queue-name: spot}}}])");
  CHECK(at(run, "/a").spec->name == "t");
  CHECK(value_of(at(run, "/a").spec->settings, Key::kQueue) == "gpu");
  CHECK(value_of(at(run, "/b").spec->settings, Key::kQueue) == "spot");
  CHECK(value_of(at(run, "/b").spec->settings, Key::kGang) == "layer");
}

TEST_CASE("a Pipeline's settings count before Tekton copies them, and stay beneath the run's after it has") {
  constexpr std::string_view kSpec = "pipelineRef: {name: p}, params: [{name: target, value: {env: prod}}]";
  Shelf shelf;
  CHECK(shelf.run(kSpec).missing == std::vector<std::string>{"Pipeline p"});
  shelf.put(R"yaml({kind: Pipeline, spec: {params: [{name: count, default: '2'}]}, metadata: {name: p, annotations: {
    kueue.x-k8s.io/queue-name: theirs, gangway.dev/slots: '{example.com/$(params.target.env): $(params.count)}'}}})yaml");
  const Run run = shelf.run(
      kSpec, "", "labels: {kueue.x-k8s.io/queue-name: mine}, annotations: {kueue.x-k8s.io/queue-name: theirs}");
  CHECK(run.origins == std::vector<std::string>{"p"});
  CHECK(value_of(run.settings, Key::kSlots) == "{example.com/prod: 2}");
  CHECK(value_of(run.settings, Key::kQueue) == "mine");
}

TEST_CASE("each item of a matrix has its own parameters") {
  const Run run = Shelf().tasks(R"yaml({name: a,
    matrix: {params: [{name: os, value: [k, l]}, {name: arch, value: [u, v]}],
             include: [{params: [{name: os, value: l}, {name: tag, value: extra}]},
                       {params: [{name: os, value: m}, {name: arch, value: w}]}]},
    taskSpec: {params: [{name: tag, default: plain}],
               metadata: {annotations: {kueue.x-k8s.io/queue-name: '$(params.os)-$(params.arch)-$(params.tag)'}}}})yaml");
  std::string queues;
  for (int index = 0; index < 5; ++index) {
    queues += value_of(at(run, fmt::format("/a({})", index)).spec->settings, Key::kQueue) + " ";
  }
  CHECK(queues == "k-u-plain l-u-extra k-v-plain l-v-extra m-w-plain ");
  CHECK_FALSE(at(run, "/a").steady);
}

TEST_CASE("a setting that hangs on a result is open until the result is there") {
  constexpr std::string_view kTasks = R"yaml({name: pick, taskSpec: {}},
    {name: a, params: [{name: q, value: '$(tasks.pick.results.queue)'}],
     taskSpec: {metadata: {annotations: {kueue.x-k8s.io/queue-name: '$(params.q)'}}}})yaml";
  Shelf shelf;
  CHECK(value_of(at(shelf.tasks(kTasks), "/a").spec->settings, Key::kQueue) == "open");
  CHECK(shelf.tasks(kTasks).has_inner_scopes());
  SECTION("it comes") {
    shelf.put_part("pick", "run-pick",
                   "status: {conditions: [{type: Succeeded, status: 'True'}], results: [{name: queue, value: gpu}]}");
    CHECK(value_of(at(shelf.tasks(kTasks), "/a").spec->settings, Key::kQueue) == "gpu");
  }
  SECTION("it never does, and the text is left to be refused") {
    shelf.put_part("a", "run-a", "status: {}");
    CHECK(value_of(at(shelf.tasks(kTasks), "/a").spec->settings, Key::kQueue) == "$(params.q)");
  }
}

TEST_CASE("a Task from a resolver is open until one of its TaskRuns has stored it") {
  Shelf shelf;
  const auto read = [&] {
    return shelf.run(
        "pipelineSpec: {tasks: [{name: a, taskRef: {resolver: git}, matrix: {params: [{name: i, value: [k, l]}]}}]}",
        "", "labels: {gangway.dev/admit: run}");
  };
  CHECK(value_of(at(read(), "/a(1)").spec->settings, Key::kAdmit) == "open");
  CHECK_FALSE(at(read(), "/a").steady);
  CHECK(read().missing.empty());

  shelf.put_part(
      "a", "run-a-0",
      "spec: {taskRef: {resolver: git}}, status: {taskSpec: {steps: [{computeResources: {requests: {cpu: 2}}}]}}",
      "gangway.dev/admit: run, gangway.dev/gang: 'true'");
  const Run run = read();
  CHECK(value_of(at(run, "/a(1)").spec->settings, Key::kGang) == "true");
  CHECK(value_of(at(run, "/a(1)").spec->settings, Key::kAdmit) == "absent");
  CHECK(describe(at(run, "/a(1)").spec->shape.requests) == "2 cpu");
}

TEST_CASE("a lone TaskRun takes its Task's slots over, and leaves it its queue") {
  Shelf shelf;
  shelf.put(
      "{kind: Task, metadata: {name: t, labels: {kueue.x-k8s.io/queue-name: gpu, gangway.dev/admit: run}}, spec: {}}");
  const Run run =
      shelf.read("{kind: TaskRun, metadata: {labels: {kueue.x-k8s.io/queue-name: cpu}}, spec: {taskRef: {name: t}}}");
  CHECK(value_of(run.settings, Key::kAdmit) == "run");
  CHECK(value_of(at(run, "/").spec->settings, Key::kQueue) == "gpu");
  CHECK_FALSE(run.has_inner_scopes());
}

TEST_CASE("a pipeline within a pipeline does not ask for the outer run's slot again") {
  const Run run = Shelf().run("pipelineSpec: {}", "",
                              "labels: {gangway.dev/admit: run, kueue.x-k8s.io/queue-name: q}, "
                              "ownerReferences: [{kind: PipelineRun, controller: true}]");
  CHECK(value_of(run.settings, Key::kAdmit) == "absent");
  CHECK(value_of(run.settings, Key::kQueue) == "q");
}

TEST_CASE("a Task's steps and sidecars are charged as a sum") {
  const auto [overrides, sum] = GENERATE(table<std::string, std::string>({
      {"", "7 cpu"},
      {"stepSpecs: [{name: b, computeResources: {requests: {cpu: 0}, limits: {cpu: 9}}}]", "5 cpu"},
      {"sidecarSpecs: [{name: s, computeResources: {requests: {cpu: 1}}}]", "4 cpu"},
      {"computeResources: {requests: {cpu: 1001m}}", "5 cpu"},
      // Tekton divides a limit only among steps that had no requests.
      {"computeResources: {limits: {cpu: 2}}", "8 cpu"},
      {"computeResources: {requests: {cpu: 2}, limits: {nvidia.com/gpu: 1}}", "6 cpu, 2 nvidia.com/gpu"},
  }));
  CAPTURE(overrides);
  const Run run = Shelf().read(fmt::format(R"({{kind: TaskRun, spec: {{taskSpec: {{
    stepTemplate: {{computeResources: {{requests: {{cpu: 1}}}}}},
    steps: [{{name: a}}, {{name: b, computeResources: {{requests: {{cpu: 2}}}}}}],
    sidecars: [{{name: s, computeResources: {{limits: {{cpu: 4}}}}}}]}}, {}}}}})",
                                           overrides));
  CHECK(describe(at(run, "/").spec->shape.requests) == sum);
}

TEST_CASE("a task's pod template lies over the run's") {
  const Run run = Shelf().run(R"(pipelineSpec: {tasks: [{name: a, taskSpec: {}}, {name: b, taskSpec: {}}]},
    taskRunTemplate: {podTemplate: {priorityClassName: high, nodeSelector: {pool: cpu}}},
    taskRunSpecs: [{pipelineTaskName: b, podTemplate: {nodeSelector: {pool: gpu}}}])");
  CHECK(run.pod_priority_class == "high");
  CHECK(at(run, "/a").spec->shape.node_constraints == R"({"nodeSelector":{"pool":"cpu"}})");
  CHECK(at(run, "/b").spec->shape.node_constraints == R"({"nodeSelector":{"pool":"gpu"}})");
}

TEST_CASE("spec.status is a hold or a stop") {
  constexpr std::string_view kOurs = "annotations: {gangway.dev/held: 'true'}";
  const Shelf shelf;
  CHECK(shelf.run("status: PipelineRunPending").hold == Hold::kAuthors);
  CHECK(shelf.run("status: PipelineRunPending", "", kOurs).hold == Hold::kOurs);
  CHECK_FALSE(shelf.run("status: PipelineRunPending").stopping);
  CHECK(shelf.run("").can_hold);
  CHECK_FALSE(shelf.run("", "startTime: '2026-01-01T00:00:00Z'").can_hold);
  CHECK_FALSE(shelf.read("{kind: TaskRun, status: {retriesStatus: [{}]}}").can_hold);
  for (const auto* stop : {"Cancelled", "CancelledRunFinally", "StoppedRunFinally"}) {
    const Run run = shelf.run(fmt::format("status: {}", stop), "", kOurs);
    CHECK(run.stopping);
    CHECK(run.hold == Hold::kBypassed);
    CHECK_FALSE(run.can_hold);
  }
  CHECK(shelf.run("", "conditions: [{type: Succeeded, status: 'False'}]").ended);
  CHECK(engine().hold_patch("TaskRun", true).dump() == R"({"spec":{"status":"TaskRunPending"}})");
  CHECK(engine().hold_patch("PipelineRun", false).dump() == R"({"spec":{"status":null}})");
}

TEST_CASE("mentions name every place where settings stand") {
  const Yaml run(R"({metadata: {name: r}, spec: {taskRunSpecs: [{metadata: {}}],
    pipelineSpec: {tasks: [{}, {taskSpec: {metadata: {}}}], finally: [{taskSpec: {metadata: {}}}]}}})");
  std::string paths;
  for (const Mention& mention : engine().mentions(*run)) paths += mention.path + " ";
  CHECK(paths ==
        "metadata spec.pipelineSpec.tasks[1].taskSpec.metadata spec.pipelineSpec.finally[0].taskSpec.metadata "
        "spec.taskRunSpecs[0].metadata ");
  CHECK(engine().has_variables("a-$(params.x)"));
  CHECK_FALSE(engine().has_variables("$(date) $(params.x"));
}

TEST_CASE("tekton-kueue's requests are read as our own") {
  const Run run = Shelf().run(
      "", "", "annotations: {kueue.konflux-ci.dev/requests-cpu: '2', kueue.konflux-ci.dev/requests-linux-arm64: '1'}");
  CHECK(value_of(run.settings, Key::kRequests) == R"({"cpu":"2"})");
  CHECK(value_of(run.settings, Key::kSlots) == R"({"linux-arm64":"1"})");
}

}  // namespace
}  // namespace gangway::tekton
