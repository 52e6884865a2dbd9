#include "tests/core/engines/tekton/fixture.h"

#include <fmt/ranges.h>

#include "core/engines/tekton/names.h"
#include "tests/catch.h"

namespace gangway::tekton {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kRunning = "status: {conditions: [{type: Succeeded, status: Unknown, reason: Running}]}";

Run with_matrix(std::string_view matrix, const Shelf& shelf = {}, std::string_view status = "") {
  return shelf.run(fmt::format(R"yaml(params: [{{name: given, value: [p, q, r]}}],
    pipelineSpec: {{params: [{{name: given}}, {{name: two, default: [s, t]}}, {{name: unset, type: array}}], tasks: [
      {{name: list, taskSpec: {{}}}},
      {{name: work, matrix: {}, taskSpec: {{metadata: {{annotations: {{gangway.dev/gang: 'true'}}}}}}}}]}})yaml",
                               matrix),
                   status);
}

TEST_CASE("a matrix has as many items as Tekton makes TaskRuns") {
  const auto [matrix, size] = GENERATE(table<std::string, std::size_t>({
      {"{params: [{name: a, value: [k, l, m]}, {name: b, value: [u, v]}]}", 6},
      {"{params: [{name: a, value: '$(params.given[*])'}, {name: b, value: ['$(params.two[*])', z]}]}", 9},
      {R"yaml({params: [{name: a, value: ["$(params['two'][*])"]}]})yaml", 2},
      {"{params: [{name: a, value: [k, '$(tasks.list.results.word)']}]}", 2},
      {"{include: [{params: [{name: a, value: k}]}, {params: [{name: a, value: l}]}]}", 2},
      {"{params: [{name: a, value: [k, l]}], include: [{params: [{name: other, value: z}]}]}", 2},
      {"{params: [{name: a, value: [k, l]}], include: [{params: [{name: a, value: k}]}]}", 2},
      {"{params: [{name: a, value: [k, l]}], include: [{params: [{name: a, value: '$(params.two[1])'}]}]}", 3},
      {"{params: [{name: a, value: [k, l]}, {name: b, value: [u]}], "
       "include: [{params: [{name: a, value: z}, {name: b, value: z}]}]}",
       4},
      {"{params: [{name: a, value: [k, l]}, {name: b, value: [u]}], "
       "include: [{params: [{name: a, value: k}, {name: b, value: z}]}]}",
       2},
  }));
  CAPTURE(matrix);
  const Run run = with_matrix(matrix);
  CHECK(at(run, "/work").children.size() == size);
  CHECK(at(run, "/work").steady);
  CHECK(at(run, fmt::format("/work({})", size - 1)).spec == at(run, "/work(0)").spec);
}

TEST_CASE("a value that is repeated past the limit counts as not known") {
  const auto [value, item] =
      GENERATE(table<std::string, std::string>({{"{}", "$(params.a)"}, {"[{}]", "$(params.a[*])"}}));
  const auto repeat = [&, value = value, item = item](std::size_t times) {
    return Shelf().run(fmt::format(R"yaml(params: [{{name: a, value: {}}}], pipelineSpec: {{params: [{{name: a}}],
        tasks: [{{name: work, params: [{{name: list, value: ['{}']}}], taskSpec: {{}}}}]}})yaml",
                                   fmt::format(fmt::runtime(value), std::string(50'000, 'x')),
                                   fmt::join(std::vector(times, item), "', '")));
  };
  CHECK(repeat(100).cut_off.empty());
  CHECK(repeat(1000).cut_off == "16 MiB of variables");
}

TEST_CASE("a matrix of named entries has the same items however its Tekton names their TaskRuns") {
  const auto [task_run, first, second] = GENERATE(table<std::string, std::string, std::string>({
      {"run-work-0", "/work(0)", "/work(1)"},
      {"run-work-chief", "/work(run-work-chief)", "/work(run-work-gpu-1)"},
  }));
  Shelf shelf;
  shelf.put_part("work", task_run, kRunning);
  const Run run = with_matrix("{include: [{name: chief, params: []}, {name: gpu-1, params: []}]}", shelf);
  CHECK(at(run, "/work").children == std::vector{run.find(first), run.find(second)});
  CHECK(at(run, first).progress == Progress::kRunning);
}

TEST_CASE("a task comes after the one whose artifact it takes") {
  const Run run = Shelf().tasks(
      "{name: build, taskSpec: {}}, "
      "{name: sign, taskSpec: {}, artifacts: {inputs: [{name: image, from: tasks.build.outputs.image}]}}");
  CHECK(at(run, "/sign").after == std::vector{run.find("/build")});
}

TEST_CASE("one combination is a plain step, and none is skipped") {
  CHECK(at(with_matrix("{params: [{name: a, value: [k]}]}"), "/work").kind == Node::Kind::kStep);
  CHECK(at(with_matrix("{params: [{name: a, value: []}, {name: b, value: [k, l]}]}"), "/work").progress ==
        Progress::kSkipped);
}

TEST_CASE("a count is never guessed") {
  const auto* matrix = GENERATE(
      "{params: [{name: a, value: '$(tasks.list.results.items[*])'}]}",
      "{params: [{name: a, value: [k, '$(tasks.list.results.items[*])']}]}",
      "{params: [{name: a, value: ['$(params.unset)']}]}",
      "{params: [{name: a, value: [k, l]}], include: [{params: [{name: a, value: '$(tasks.list.results.word)'}]}]}");
  CAPTURE(matrix);
  Shelf shelf;
  shelf.put_part("work", "run-work-0", kRunning);
  shelf.put_part("work", "run-work-1", kRunning);
  const Run run = with_matrix(matrix, shelf);
  CHECK(at(run, "/work").open);
  CHECK(at(run, "/work").children.size() == 3);
  CHECK(run[run.locate("/work(2)").node].stand_in);
}

TEST_CASE("a matrix fed by a result gets its length from the result, or from the references") {
  constexpr std::string_view kMatrix = "{params: [{name: a, value: '$(tasks.list.results.items[*])'}]}";
  const auto child = [](std::string_view name) { return fmt::format("{{name: {}, pipelineTaskName: work}}", name); };
  Shelf shelf;
  SECTION("result") {
    shelf.put_part(
        "list", "run-list",
        "status: {conditions: [{type: Succeeded, status: 'True'}], results: [{name: items, value: [k, l, m]}]}");
    const Run run = with_matrix(kMatrix, shelf);
    CHECK(at(run, "/work").steady);
    CHECK(at(run, "/work").children.size() == 3);
    CHECK(at(run, "/work").after == std::vector{run.find("/list")});
  }
  SECTION("references") {
    const Run run =
        with_matrix(kMatrix, shelf, fmt::format("childReferences: [{}, {}]", child("run-work-0"), child("run-work-1")));
    CHECK_FALSE(at(run, "/work").open);
    CHECK(at(run, "/work(1)").progress == Progress::kPending);
  }
  SECTION("references with a gap") {
    CHECK(at(with_matrix(kMatrix, shelf, fmt::format("childReferences: [{}]", child("run-work-1"))), "/work").open);
  }
  SECTION("a TaskRun without an index") {
    shelf.put_part("work", "run-work", kRunning);
    CHECK(at(with_matrix(kMatrix, shelf), "/work").kind == Node::Kind::kStep);
  }
}

TEST_CASE("an item is left out once the references have only its fellows") {
  constexpr std::string_view kMatrix = "{params: [{name: a, value: [k, l]}]}";
  Shelf shelf;
  shelf.put_part("work", "run-work-0", kRunning);
  CHECK(at(with_matrix(kMatrix, shelf), "/work(1)").message.empty());
  const Run run = with_matrix(kMatrix, shelf, "childReferences: [{name: run-work-0, pipelineTaskName: work}]");
  CHECK(at(run, "/work(0)").message.empty());
  CHECK_THAT(at(run, "/work(1)").message, Contains("only some of its TaskRuns"));
}

TEST_CASE("a matrix too large to list is left open") {
  std::string params;
  for (int i = 0; i < 50; ++i) params += fmt::format("{{name: p{}, value: '$(params.given[*])'}},", i);
  const Run run = with_matrix(fmt::format("{{params: [{}]}}", params));
  CHECK(at(run, "/work").open);
  CHECK(run.size() == 4);
}

TEST_CASE("order comes from runAfter and results, and layers from the order") {
  const Run run = Shelf().run(R"yaml(pipelineSpec: {
    tasks: [{name: early, runAfter: [first, early, nobody], taskSpec: {}},
            {name: first, onError: continue, taskSpec: {}},
            {name: leader, runAfter: [first], taskSpec: {}},
            {name: worker, when: [{input: '$(tasks.first.results.go)'}], taskSpec: {}},
            {name: last, taskSpec: {steps: [{script: 'echo $(date) $(tasks.leader.results["a.b"])'}]}}],
    finally: [{name: tidy, taskSpec: {}}, {name: tell, taskSpec: {}}]})yaml",
                              "skippedTasks: [{name: worker}]");
  CHECK(at(run, "/early").after == std::vector{run.find("/early"), run.find("/first")});
  CHECK(at(run, "/last").after == std::vector{run.find("/leader")});
  CHECK(at(run, "/leader").layer == at(run, "/worker").layer);
  CHECK(at(run, "/leader").layer != at(run, "/last").layer);
  CHECK(at(run, "/tidy").layer == at(run, "/tell").layer);
  CHECK(at(run, "/tidy").layer != at(run, "/first").layer);
  CHECK_FALSE(at(run, "/first").layer.empty());
  CHECK(at(run, "/tell").after.size() == 5);
  CHECK(at(run, "/tell").exit);
  CHECK(at(run, "/first").tolerated);
  CHECK(at(run, "/worker").conditional);
  CHECK(at(run, "/worker").progress == Progress::kSkipped);
}

TEST_CASE("a custom task makes no pod, and has ended once a later task starts") {
  constexpr std::string_view kTasks =
      "{name: approve, taskRef: {apiVersion: example.com/v1, kind: Approval}}, {name: go, runAfter: [approve], "
      "taskSpec: {}}";
  constexpr std::string_view kStatus = "childReferences: [{name: run-approve, pipelineTaskName: approve}]";
  Shelf shelf;
  CHECK(at(shelf.tasks(kTasks, kStatus), "/approve").kind == Node::Kind::kOther);
  CHECK(at(shelf.tasks(kTasks, kStatus), "/approve").progress == Progress::kRunning);
  CHECK(shelf.tasks(kTasks).missing.empty());
  shelf.put_part("go", "run-go", kRunning);
  CHECK(at(shelf.tasks(kTasks, kStatus), "/approve").progress == Progress::kSucceeded);
}

TEST_CASE("whatever a custom task names its TaskRuns, they lie in that task") {
  const std::string task_run = GENERATE("run-loop", "run-loop-3", "run-loop-00001-xyz", "turn");
  const Run run = Shelf().tasks("{name: loop, taskRef: {apiVersion: example.com/v1, kind: Loop}}");
  CHECK(run.locate(task_path("loop", matrix_item(task_run, "run", "loop"))).node == run.find("/loop"));
}

TEST_CASE("each attempt is an instance, and those that Tekton has read are closed") {
  Shelf shelf;
  shelf.put_part("a", "run-a",
                 "status: {retriesStatus: [{podName: run-a-pod}], conditions: [{type: Succeeded, status: Unknown, "
                 "reason: ToBeRetried}]}");
  shelf.put_part("b", "run-b", "status: {conditions: [{type: Succeeded, status: 'False', message: broke}]}");
  shelf.put_part("c", "run-c", kRunning);
  const Run run = shelf.tasks("{name: a, taskSpec: {}}, {name: b, taskSpec: {}}, {name: c, taskSpec: {}}");
  CHECK(at(run, "/a").progress == Progress::kPending);
  CHECK(at(run, "/a").retried);
  CHECK(at(run, "/a").instance == "run-a-pod-retry1");
  CHECK(at(run, "/b").progress == Progress::kFailed);
  CHECK(at(run, "/b").message == "broke");
  CHECK(at(run, "/c").progress == Progress::kRunning);
  CHECK(run.closed == std::unordered_set<std::string>{"run-a-pod", "run-b-pod"});
}

TEST_CASE("a step's deadline is the earliest that applies to it") {
  const Time start = parse_time("2026-01-01T00:00:00Z").value_or(Time());
  Shelf shelf;
  for (const auto& [task, timeout] : {std::pair("short", "1m"), {"long", "5h"}, {"tidy", "0s"}}) {
    shelf.put_part(task, fmt::format("run-{}", task),
                   fmt::format("spec: {{timeout: {}}}, status: {{startTime: '2026-01-01T00:00:00Z'}}", timeout));
  }
  const Run run =
      shelf.run(R"(timeouts: {pipeline: 2h, tasks: 1h}, pipelineSpec: {finally: [{name: tidy, taskSpec: {}}],
    tasks: [{name: short, timeout: 1m, taskSpec: {}}, {name: long, taskSpec: {}}]})",
                "startTime: '2026-01-01T00:00:00Z'");
  CHECK(at(run, "/short").spec->timeout == 1min);
  CHECK(at(run, "/short").deadline == start + 1min);
  CHECK(at(run, "/long").deadline == start + 1h);
  CHECK_FALSE(at(run, "/tidy").deadline);
  CHECK(run.deadline == start + 2h);
}

TEST_CASE("a TaskRun that fits nowhere is a stray only once the spec is stored") {
  constexpr std::string_view kRemote = "pipelineRef: {resolver: git}";
  Shelf shelf;
  shelf.put_part("odd", "run-odd-1", kRunning);
  CHECK(shelf.run(kRemote).size() == 1);
  CHECK(shelf.run(kRemote).missing.empty());
  CHECK(at(shelf.run(kRemote, "pipelineSpec: {tasks: []}"), "/odd(1)").spec->open_keys);
  CHECK(at(shelf.run(kRemote, "pipelineSpec: {tasks: []}"), "/odd(1)").stray);
}

TEST_CASE("fields of the wrong type are left unknown") {
  const auto* junk =
      GENERATE("7", "text", "[[], 7, {name: {a: 1}, params: 3}]", "{params: [7], include: [[]], steps: 1}");
  const Run run = Shelf().run(fmt::format("params: {0}, taskRunSpecs: {0}, timeouts: {0}, pipelineSpec: {{params: {0}, "
                                          "tasks: [{{name: a, matrix: {0}, taskSpec: {0}, runAfter: {0}}}]}}",
                                          junk),
                              fmt::format("childReferences: {0}, skippedTasks: {0}, conditions: {0}", junk));
  CHECK(at(run, "/a").progress == Progress::kNotStarted);
}

}  // namespace
}  // namespace gangway::tekton
