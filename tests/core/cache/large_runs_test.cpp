#include <fmt/format.h>

#include <deque>

#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

std::string loop_templates(int items) {
  return fmt::format(
      "templates: [{{name: main, steps: [[{{name: a, template: a, withSequence: {{count: {}}}}}]]}}, "
      "{{name: a, container: {{}}}}]",
      items);
}

struct LargeRuns {
  LargeRuns() {
    cache.read_large_runs_in([this](const std::string& /*ns*/, auto work, auto then) {
      jobs.push_back(work);
      jobs.push_back(then);
    });
  }

  void put(int items) { load(cache, workflow(loop_templates(items), fmt::format("resourceVersion: '{}'", items))); }
  void put_template(int items) {
    load(cache, fmt::format("{{apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, metadata: {{name: library, "
                            "namespace: team}}, spec: {{{}}}}}",
                            loop_templates(items)));
  }
  void take_step() {
    std::exchange(jobs.front(), nullptr)();
    jobs.pop_front();
  }
  void finish() {
    while (!jobs.empty()) take_step();
  }
  [[nodiscard]] std::size_t items() const {
    const Run* run = cache.find_run(workflow_key());
    return run == nullptr ? 0 : (*run)[run->find("/[0].a")].children.size();
  }

  const Source& workflows = *find_source("argoproj.io/v1alpha1", "Workflow");
  int notices = 0;
  std::deque<std::function<void()>> jobs;
  Cache cache{[this](const RunKey&) { ++notices; }};
};

TEST_CASE_METHOD(LargeRuns, "a small run is read at once, and a large one stays as it was until it has been read") {
  put(3);
  CHECK(items() == 3);
  CHECK(jobs.empty());
  put(1000);
  CHECK(items() == 3);
  CHECK(cache.version_of(workflows, "team/wf") == "3");
  CHECK(notices == 1);
  finish();
  CHECK(items() == 1000);
  CHECK(cache.version_of(workflows, "team/wf") == "1000");
  CHECK(notices == 2);
}

TEST_CASE_METHOD(LargeRuns, "of the changes that come during a reading, only the last is read, and it wins") {
  const int last = GENERATE(3, 1003);
  for (const int size : {1000, 1001, 1002, last}) put(size);
  finish();
  CHECK(items() == static_cast<std::size_t>(last));
  CHECK(notices == 2);
}

TEST_CASE_METHOD(LargeRuns, "a large run keeps its peaks from one reading to the next") {
  put(1000);
  finish();
  const auto peaks = cache.find_run(workflow_key())->peaks;
  put(1001);
  finish();
  CHECK(peaks != nullptr);
  CHECK(cache.find_run(workflow_key())->peaks == peaks);
}

TEST_CASE_METHOD(LargeRuns, "a run that is deleted during its reading does not come back") {
  put(1000);
  cache.forget(workflows, "team/wf");
  finish();
  CHECK(cache.run_keys().empty());
}

TEST_CASE_METHOD(LargeRuns, "a template that changes during a run's first reading is not missed") {
  put_template(1000);
  load(cache, workflow("workflowTemplateRef: {name: library}"));
  take_step();
  put_template(1001);
  finish();
  CHECK(items() == 1000);
  cache.refresh(workflow_key());
  finish();
  CHECK(items() == 1001);
}

TEST_CASE_METHOD(LargeRuns, "a lasting snapshot outlives what it shows") {
  put(1000);
  finish();
  const std::weak_ptr<const Run> run = cache.share_run(workflow_key());
  auto lasting = cache.lasting_snapshot(workflow_key());
  cache.forget(workflows, "team/wf");
  cache.configure({.strict = true});
  finish();
  CHECK(!run.expired());
  CHECK(!lasting->snapshot->site.config.strict);
  CHECK(cache.copy_site("team").site().config.strict);
  lasting.reset();
  CHECK(run.expired());
}

}  // namespace
}  // namespace gangway::test
