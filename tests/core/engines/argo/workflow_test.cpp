// Workflows as the model sees them: their trees, claims and peaks.

#include <fmt/format.h>

#include "core/claims/assign.h"
#include "core/claims/peak.h"
#include "core/engines/argo/argo.h"
#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

constexpr std::string_view kTemplates = R"(
  {name: one, container: {resources: {requests: {cpu: 1}}}},
  {name: four, container: {resources: {requests: {cpu: 4}}}},
  {name: wide, container: {resources: {requests: {cpu: 8, memory: 1Gi}}}},
  {name: deep, container: {resources: {requests: {cpu: 1, memory: 8Gi}}}},
  {name: placed, nodeSelector: {pool: a}, container: {resources: {requests: {cpu: 4}}}},
  {name: elsewhere, metadata: {labels: {kueue.x-k8s.io/queue-name: other}}, container: {}},
  {name: gpu, container: {resources: {limits: {nvidia.com/gpu: 1}}}},
  {name: leader, daemon: true, container: {resources: {requests: {cpu: 1}}}},
  {name: member, metadata: {labels: {gangway.dev/gang: "true"}}, container: {resources: {requests: {cpu: 1}}}})";

// `main` is the entrypoint's body, and `more` is further templates, each after a comma.
Run read(std::string_view main, std::string_view spec = "", std::string_view status = "", std::string_view more = "") {
  Run run;
  for_each_object(
      workflow(fmt::format("templates: [{{name: main, {}}}, {}{}], {}", main, kTemplates, more, spec), "", status),
      [&](JsonView object) { run = argo::engine().read_run(object, Cache()); });
  return run;
}

const Site& site() {
  static const Config config;
  static const Namespace ns;
  static const Site site{config, ns};
  return site;
}

std::optional<int> length(const Run& run, const std::string& loop) {
  const Node& node = run[run.find(loop)];
  return node.open ? std::nullopt : std::optional<int>(node.children.size());
}

TEST_CASE("a loop's length is read, or left open") {
  const auto [loop, expected] =
      GENERATE(table<std::string, std::optional<int>>({{"withItems: [a, a, '', {k: v}]", 4},
                                                       {"withSequence: {count: 3}", 3},
                                                       {"withSequence: {count: '0'}", 0},
                                                       {"withSequence: {start: 5, end: 2}", 4},
                                                       {"withSequence: {end: '{{workflow.parameters.n}}'}", 3},
                                                       {"withSequence: {start: '{{=1+1}}', count: 3}", 3},
                                                       {"withParam: '[1, {{ workflow.parameters.n }}]'", 2},
                                                       {"withParam: '{{workflow.parameters.later}}'", {}},
                                                       {"withParam: '{{=toJson([1])}}'", {}},
                                                       {"withParam: not a list", {}},
                                                       {"withSequence: {count: 2000000000}", {}}}));
  CAPTURE(loop);
  const Run run =
      read(fmt::format("steps: [[{{name: a, template: one, {}}}]]", loop),
           "arguments: {parameters: [{name: 'n', value: 2}, {name: later, valueFrom: {configMapKeyRef: {}}}]}");
  CHECK(length(run, "/[0].a") == expected);
}

TEST_CASE("nodes alone prove a DAG's loop complete, and never a step's") {
  const auto status = [](std::string_view stem, std::string_view group) {
    return fmt::format("nodes: {{i0: {{name: 'wf{0}(0:a)', type: Pod}}, i1: {{name: 'wf{0}(1:b)', type: Pod}}, {1}}}",
                       stem, group);
  };
  constexpr std::string_view kDag = "dag: {tasks: [{name: a, template: one, withParam: '{{=x}}'}]}";
  CHECK(length(read(kDag, "", status(".a", "g: {name: wf.a, phase: Running, children: [i0, i1]}")), "/.a") == 2);
  CHECK(!length(read(kDag, "", status(".a", "g: {name: wf.a, phase: Running, children: [i0, i1, cut]}")), "/.a"));
  CHECK(!length(read("steps: [[{name: a, template: one, withParam: '{{=x}}'}]]", "", status("[0].a", "")), "/[0].a"));
}

TEST_CASE("a failure that will be retried is not final, and the retry of a template starts afresh") {
  const Run run = read("steps: [[{name: a, template: one}]]", "", R"(nodes: {
      r: {name: wf, type: Retry, phase: Running},
      t: {name: 'wf(0)', type: Steps, phase: Failed},
      p: {id: p, name: 'wf(0)[0].a', type: Pod, phase: Pending, boundaryID: t}})");
  CHECK(run[run.find("/")].progress == Progress::kPending);
  CHECK(run[run.find("/[0].a")].progress == Progress::kNotStarted);
  CHECK(run.closed.contains("p"));
}

TEST_CASE("a report is awaited only for a step that Argo is done with") {
  const Run run = read("steps: [[{name: a, template: one}]]", "", R"(nodes: {
      t: {name: 'wf(0)', type: Steps, phase: Failed},
      givenUp: {id: givenUp, name: 'wf(0)[0].a', type: Pod, phase: Pending, boundaryID: t, taskResultSynced: false},
      reported: {id: reported, name: 'wf(1)[0].a', type: Pod, phase: Failed, taskResultSynced: true},
      atWork: {id: atWork, name: 'wf(2)[0].a', type: Pod, phase: Running, taskResultSynced: false}})");
  CHECK(run.awaited_reports == std::vector<std::string>{"givenUp"});
}

TEST_CASE("recursion and runaway growth are cut short") {
  CHECK(read("steps: [[{name: a, template: main}, {name: b, template: main}]]").size() == 4);
  std::string doubling;
  for (int level = 0; level < 40; ++level) {
    doubling += fmt::format(", {{name: t{}, steps: [[{{name: a, template: t{}}}, {{name: b, template: t{}}}]]}}", level,
                            level + 1, level + 1);
  }
  const Run doubled = read("steps: [[{name: a, template: t0}]]", "", "", doubling);
  CHECK(doubled.size() < 51'000);
  CHECK(doubled.cut_off == "50000 steps");
  CHECK_THAT(read("steps: [[{name: a, template: one, withItems: [1]}]]", "", "nodes: {x: {name: 'wf[0].a(999999:x)'}}")
                 .too_large,
             Contains("the limit of 64 MiB"));
}

TEST_CASE("offloaded or damaged status leaves a run status_offloaded") {
  CHECK(read("steps: []", "", GENERATE("offloadNodeStatusVersion: 'fnv:1'", "compressedNodes: H4sIAAAA"))
            .status_offloaded);
}

TEST_CASE("the peak follows the graph") {
  const auto [main, spec, peak, reserved] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"steps: [[{name: a, template: one}], [{name: b, template: four}]]", "", "4 cpu", "4 cpu"},
      {"steps: [[{name: a, template: four}], [{name: b, template: one, withSequence: {count: 6}}]]", "", "6 cpu",
       "6 cpu"},
      {"steps: [[{name: a, template: leader}], [{name: b, template: four}]]", "", "5 cpu", "5 cpu"},
      {"steps: [[{name: a, template: one}], [{name: b, template: gpu}]]", "", "1 cpu, 1 nvidia.com/gpu",
       "1 cpu, 1 nvidia.com/gpu"},
      {"steps: [[{name: a, template: wide}], [{name: b, template: deep}]]", "", "8 cpu, 8Gi memory",
       "8 cpu, 8Gi memory"},
      {"steps: [[{name: a, template: one}], [{name: b, template: placed}]]", "", "4 cpu", "4 cpu"},
      {"parallelism: 2, steps: [[{name: a, template: four, withItems: [1, 2, 3]}]]", "", "8 cpu", "8 cpu"},
      {"steps: [[{name: a, template: four, withItems: [1, 2, 3]}]]", "parallelism: 1", "4 cpu", "4 cpu"},
      {"steps: [[{name: a, template: one}]]", "onExit: four", "4 cpu", "4 cpu"},
      {"steps: [[{name: a, template: one}]]", "hooks: {running: {template: four}}", "5 cpu", "5 cpu"},
      {"dag: {tasks: [{name: a, template: four}, {name: b, template: one}, {name: c, template: four, depends: "
       "b.Succeeded}]}",
       "", "8 cpu", "8 cpu"},
      {"dag: {target: b, tasks: [{name: a, template: four}, {name: b, template: one}]}", "", "1 cpu", "1 cpu"},
      {"steps: [[{name: a, template: one}]]",
       R"(podSpecPatch: '{"containers": [{"name": "main", "resources": {"requests": {"cpu": 3}}}]}')", "3 cpu",
       "3 cpu"},
  }));
  CAPTURE(main, spec);
  const Run run = read(main, spec);
  const Claim reservation{.demand = Budget{.covers = {kRoot}}};
  CHECK(describe(peak_demand(run, std::array{kRoot}, site())) == peak);
  CHECK(describe(total(reservation_sets(run, reservation, {}, site()))) == reserved);
}

std::vector<std::string> budgets_of(const Run& run) {
  std::vector<std::string> found;
  for (const Claim& claim : find_budgets(run, site()).claims) {
    const auto& budget = std::get<Budget>(claim.demand);
    found.push_back(
        fmt::format("{} at {}{}", describe(budget.slots), run[budget.scope].path, claim.after ? ", after" : ""));
  }
  return found;
}

TEST_CASE("a reservation queues where its steps would") {
  constexpr std::string_view kReserve = "workflowMetadata: {labels: {gangway.dev/admit: reserve}}";
  CHECK(find_budgets(read("steps: [[{name: a, template: elsewhere}]]", kReserve), site()).claims.at(0).policy.queue ==
        "other");
  const Budgets mixed =
      find_budgets(read("steps: [[{name: a, template: elsewhere}, {name: b, template: one}]]", kReserve), site());
  CHECK(mixed.claims.empty());
  CHECK_THAT(mixed.policies.at(kRoot).problem->text(), Contains("disagree on kueue.x-k8s.io/queue-name"));
}

TEST_CASE("budgets keep one order, and never split a gang") {
  using Lines = std::vector<std::string>;
  constexpr std::string_view kMore =
      R"(, {name: deploy, metadata: {annotations: {gangway.dev/slots: "{door: 1}"}}, container: {}},
      {name: stage, metadata: {labels: {gangway.dev/admit: reserve}}, steps: [[{name: m, template: member}]]})";
  const auto with = [&](std::string_view call, std::string_view admit) {
    return budgets_of(read(fmt::format("steps: [[{{name: a, {}}}]]", call),
                           fmt::format("workflowMetadata: {{labels: {{gangway.dev/admit: {}}}}}", admit), "", kMore));
  };
  CHECK(with("template: deploy", "run") == Lines{"1 gangway.dev/runs at ", "1 door at /[0].a, after"});
  CHECK(with("template: deploy", "reserve") == Lines{"1 door at ", "nothing at , after"});
  CHECK(with("template: stage", "reserve") == Lines{"nothing at "});
  CHECK(with("template: stage, withItems: [1, 2]", "step") == Lines{"nothing at /[0].a"});
  CHECK(with("template: deploy, withItems: [1, 2]", "step") == Lines{"1 door at /[0].a(0)", "1 door at /[0].a(1)"});
}

TEST_CASE("a run is ready once Argo has let it in and given it its locks, whatever its phase") {
  const std::string mutex = "synchronization: {mutexes: [{name: door}]}";
  const std::string semaphore = "synchronization: {semaphore: {configMapKeyRef: {name: limits, key: runs}}}";
  const std::string let_in = "phase: Pending, artifactRepositoryRef: {default: true}, ";
  const auto [spec, status, ready] = GENERATE_COPY(table<std::string, std::string, bool>(
      {{"", "", false},
       {"", "phase: Pending", false},
       {"", "phase: Running", true},
       {"", let_in, true},
       {"synchronization: {mutexes: []}", let_in, true},
       {mutex, let_in + "synchronization: {mutex: {waiting: [{mutex: door, holder: team/other}]}}", false},
       {mutex, let_in + "synchronization: {mutex: {holding: [{mutex: door, holder: team/wf}]}}", true},
       {mutex, "phase: Running", false},
       {semaphore, let_in + "synchronization: {semaphore: {}}", false},
       {semaphore, let_in + "synchronization: {semaphore: {holding: [{semaphore: runs, holders: [team/wf]}]}}",
        true}}));
  CAPTURE(spec, status);
  CHECK(read("container: {}", spec, status).ready == ready);
}

TEST_CASE("a run is put off while it is Pending and has never begun") {
  CHECK(read("container: {}", "", "phase: Pending, startedAt: null").postponed);
  CHECK_FALSE(read("container: {}", "", "phase: Pending, startedAt: '2026-01-01T00:00:00Z'").postponed);
  CHECK_FALSE(read("container: {}", "", "phase: Running").postponed);
}

TEST_CASE("only the shutdown strategies that Argo acts on stop a run") {
  CHECK(read("container: {}", "shutdown: Stop", "").stopping);
  CHECK(read("container: {}", "shutdown: Terminate", "").stopping);
  CHECK_FALSE(read("container: {}", "shutdown: Later", "").stopping);
}

}  // namespace
}  // namespace gangway::test
