#include "cli/edit/pause.h"

#include <fmt/format.h>

#include "tests/catch.h"
#include "tests/cli/objects.h"

namespace gangway::cli {
namespace {

TEST_CASE("--now needs a retry only for the steps that it stops") {
  struct Case {
    std::string name;
    std::string body;
    std::string requests;
    std::string refused_for;
  };
  const std::vector<Case> cases{
      {"a step", "container: {}", "", ""},
      {"a step that may not run again", "container: {}, metadata: {labels: {gangway.dev/on-eviction: fail}}", "",
       "step one"},
      {"a step with no requeue left", "container: {}, metadata: {labels: {gangway.dev/max-requeues: '0'}}", "",
       "step one"},
      {"a step that is not queued",
       "container: {}, metadata: {labels: {gangway.dev/skip: 'true', gangway.dev/on-eviction: fail}}", "", "step one"},
      {"a launcher", "resource: {action: create}", "", ""},
      {"a launcher past helperLimit", "resource: {action: create}", "cpu: 2", "step one"},
  };
  for (const Case& each : cases) {
    INFO(each.name);
    Cache cache;
    cache.configure(parse_config("allow: [skip]", "config"));
    add_yaml(cache,
             "{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {name: w, namespace: a, uid: u}, spec: "
             "{entrypoint: main, templates: [{name: main, steps: [[{name: one, template: work}]]}, {name: work, " +
                 each.body + "}]}}" +
                 step_pod("one", "", "containers: [{resources: {requests: {" + each.requests + "}}}]"));
    CHECK(step_without_retry(cache.snapshot(cache.run_keys().at(0))).value_or("") == each.refused_for);
  }
}

TEST_CASE("many runs are those that have not ended, in order") {
  Cache cache;
  add_yaml(cache, R"(
{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {namespace: b, name: a, uid: t}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {namespace: a, name: z, uid: w}}
---
{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {namespace: a, name: y, uid: p}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {namespace: a, name: x, uid: e}, status: {phase: Failed}}
)" + step_pod("orphan", "", ""));
  const auto uids = [&](const std::optional<std::set<std::string>>& selected) {
    std::string all;
    for (const RunKey& key : live_runs(cache, selected)) all += cache.find_run(key)->ref.uid;
    return all;
  };
  CHECK(uids(std::nullopt) == "pwt");
  CHECK(uids(std::set<std::string>{"t", "e", "w"}) == "wt");
  CHECK(uids(std::set<std::string>()).empty());
}

}  // namespace
}  // namespace gangway::cli
