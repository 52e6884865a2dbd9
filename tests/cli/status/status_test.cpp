#include "cli/status/status.h"

#include <nlohmann/json.hpp>

#include "tests/catch.h"
#include "tests/cli/objects.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

TEST_CASE("gangs with one title each get their own reason") {
  const RunStatus run{.ref = {.name = "sweep"},
                      .state = "Waiting",
                      .waiting = 8,
                      .waits = {{{wait::ForQuota(), "gang t", "q", Time(), 5}, "quota"},
                                {{wait::ForMembers(), "gang t", "q", Time(5s), 3}, "members"}},
                      .gangs = {{"gang t", "q", 3, 0, 0, 0, 5}, {"gang t", "q", 5, 0, 0, 0, 5}}};
  CHECK(status_as_text({&run, 1}, false, Time(65s), {}) ==
        "NAME       STATE     PODS            QUEUE   WAITED   REASON\n"
        "sweep      Waiting   8 waiting\n"
        "  gang t   Waiting   3 of 5 formed   q       1m       members\n"
        "  gang t   Waiting   5 of 5 formed   q       1m5s     quota\n");
}

TEST_CASE("a run in a line shows its position and its start, or says why not") {
  const auto shown = [](std::optional<Notice> notice) {
    const RunStatus run{.ref = {.name = "r"}, .state = "Waiting", .places = {{"all", notice}}};
    const std::string text = status_as_text({&run, 1}, false, Time(100s), {});
    return std::pair(text.substr(text.rfind("   ") + 3),
                     nlohmann::json::parse(status_as_json({&run, 1}))["runs"][0]["lines"][0]);
  };
  const auto between = [](Duration from, Duration to) { return TimeRange{Time(from), Time(to)}; };
  CHECK(shown(std::nullopt).first == "no position yet\n");
  CHECK(shown(Notice{{}, 3, between(160s, 340s)}).first == "position 3; its next step should start in 1m to 4m\n");
  CHECK(shown(Notice{{}, 40, between(90s, 130s)}).first ==
        "position about 40; its next step should start within 30s\n");
  CHECK_THAT(shown(Notice{{}, 1, between(0s, 100s)}).first, Contains("overdue"));
  CHECK_THAT(shown(Notice{{}, 1}).first, Contains("no expected start"));
  CHECK(shown(Notice{{}, 1}).second.dump() ==
        R"({"clusterQueue":"all","expectedStart":null,"position":1,"startsAfter":null})");
  CHECK(shown(Notice{.position = 1, .after = Predecessor{"x", Time(40s), false, true}}).first ==
        "position 1; its next step starts later than expected, after run x, which has run for 1m\n");
  CHECK(shown(Notice{{}, 1, between(0s, 60s)}).second["expectedStart"]["latest"] == "1970-01-01T00:01:00Z");
}

TEST_CASE("a run that has ended shows how") {
  const std::string workflow =
      "apiVersion: argoproj.io/v1alpha1, kind: Workflow, spec: {entrypoint: m, templates: [{name: m, container: "
      "{}}]}, ";
  const std::string task_run = "apiVersion: tekton.dev/v1, kind: TaskRun, ";
  const std::string task = "taskSpec: {steps: [{name: s}]}";
  const auto ended = [](const std::string& status) {
    return "status: {startTime: '2026-01-01T00:00:00Z', steps: [{terminated: {exitCode: 3}}], conditions: [{type: "
           "Succeeded, message: so, status: '" +
           status + "'}]}";
  };
  const auto [run, outcome, codes] =
      GENERATE_COPY(Catch::Generators::table<std::string, std::string, std::vector<int>>({
          {workflow + "status: {phase: Succeeded, message: so}", "Succeeded", {}},
          {workflow + "status: {phase: Failed, message: so, nodes: {w: {id: w, name: w, phase: Failed, outputs: "
                      "{exitCode: '7'}}}}",
           "Failed",
           {7}},
          {workflow + "status: {phase: Error, message: so}", "Failed", {}},
          {task_run + "spec: {" + task + "}, " + ended("True"), "Succeeded", {}},
          {task_run + "spec: {" + task + "}, " + ended("False"), "Failed", {3}},
          {task_run + "spec: {status: TaskRunCancelled, " + task + "}, " + ended("False"), "Cancelled", {3}},
      }));
  CAPTURE(run);
  ClusterView cluster;
  add_yaml(cluster.cache, "{metadata: {name: w, namespace: a, uid: u}, " + run + "}");
  const auto shown = status_as_data(status_of(cluster, "w", Time()))["runs"][0];
  CHECK(shown["state"] == "Ended");
  CHECK(shown["outcome"] == outcome);
  CHECK(shown["message"] == "so");
  std::vector<int> found;
  for (const auto& step : shown["failedSteps"]) found.push_back(step["exitCode"]);
  CHECK(found == codes);
}

TEST_CASE("a run that its engine has not begun waits for that engine") {
  const std::string workflow = "apiVersion: argoproj.io/v1alpha1, kind: Workflow, ";
  const std::string task_run = "apiVersion: tekton.dev/v1, kind: TaskRun, ";
  const std::string for_engine = "the run is waiting for its engine, or for one of the engine's locks";
  const auto [run, state, reason] = GENERATE_COPY(Catch::Generators::table<std::string, std::string, std::string>({
      {workflow + "spec: {}", "Waiting", for_engine},
      {workflow + "spec: {}, status: {phase: Pending}", "Waiting", for_engine},
      {workflow + "spec: {synchronization: {mutexes: [{name: m}]}}, "
                  "status: {phase: Pending, synchronization: {mutex: {waiting: [{mutex: a/Mutex/m}]}}}",
       "Waiting", "the run waits for its engine's lock a/Mutex/m"},
      {workflow + "spec: {}, status: {phase: Running}", "Running", ""},
      {workflow + "spec: {suspend: true}", "Suspended", ""},
      {workflow + "spec: {}, status: {phase: Failed}", "Ended", ""},
      {task_run + "spec: {}", "Waiting", for_engine},
      {task_run + "spec: {}, status: {conditions: [{type: Succeeded, status: Unknown}]}", "Running", ""},
  }));
  ClusterView cluster;
  add_yaml(cluster.cache,
           "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {gangway.dev/enabled: 'true'}}}\n---\n"
           "{metadata: {name: r, namespace: a, uid: u}, " +
               run + "}");
  const RunStatus status = status_of(cluster, "r", Time(60s)).at(0);
  CHECK(status.state == state);
  CHECK((status.waits.empty() ? "" : status.waits.front().message) == reason);
}

TEST_CASE("runs of one second are listed in the order of their submission") {
  const auto submitted = [](const std::string& name, const std::string& fraction) {
    return "\n---\n{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {namespace: a, name: " + name +
           ", uid: " + name + ", creationTimestamp: '2020-01-01T00:00:00Z', " +
           "annotations: {gangway.dev/submitted: '2020-01-01T00:00:00." + fraction + "Z'}}}";
  };
  ClusterView cluster;
  add_yaml(cluster.cache,
           "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {gangway.dev/enabled: 'true'}}}" +
               submitted("earlier", "100000") + submitted("after-it", "900000"));
  const auto runs = status_of(cluster, "", Time());
  REQUIRE(runs.size() == 2);
  CHECK(runs.front().ref.name == "earlier");
}

TEST_CASE("a name cannot drive the terminal") {
  const RunStatus run{.ref = {.name = "r"}, .state = "Waiting", .gangs = {{"gang \x1b[2J", "q", 1}}};
  CHECK(status_as_text({&run, 1}, true, Time(), {}).find('\x1b') == std::string::npos);
  CHECK(status_as_text({&run, 1}, true, Time(), {true}).find("\x1b[2J") == std::string::npos);
}

TEST_CASE("a run is named as kubectl names it") {
  const RunRef run{.kind = "Workflow", .name = "a"};
  for (const char* name : {"a", "workflow/a", "Workflows/a", "workflow.argoproj.io/a"}) CHECK(is_named(run, name));
  for (const char* name : {"b", "taskrun/a", "workflow/", "/a"}) CHECK(!is_named(run, name));
}

}  // namespace
}  // namespace gangway::cli
