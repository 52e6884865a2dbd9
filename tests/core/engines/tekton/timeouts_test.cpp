#include "core/engines/tekton/timeouts.h"

#include <nlohmann/json.hpp>

#include "tests/catch.h"
#include "tests/core/engines/tekton/fixture.h"

namespace gangway::tekton {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

json as_json(std::string_view yaml) { return json::parse((*Yaml(yaml)).dump()); }

json after_hook(const json& object, std::optional<Duration> configured) {
  return object.patch(json::parse(take_over_timeout(*Yaml(object.dump()), configured).text()));
}

// Gangway's hook, Tekton's defaulting to half an hour, and Gangway's hook again.
json created(json object, std::optional<Duration> configured) {
  object = after_hook(object, configured);
  const json::json_pointer timeout(object["kind"] == "TaskRun" ? "/spec/timeout" : "/spec/timeouts/pipeline");
  if (!object.contains(timeout)) object[timeout] = "30m0s";
  return after_hook(object, configured);
}

TEST_CASE("Tekton's default timeout becomes Gangway's, and an author's stays Tekton's") {
  struct Row {
    std::string kind;
    std::string written;
    std::string stored;
    std::optional<Duration> kept;
    std::optional<Duration> configured;
  };
  const std::string off = "timeouts: {pipeline: 0s, tasks: 0s, finally: 0s}";
  const Row row = GENERATE_COPY(values<Row>({
      {"PipelineRun", "", off, 30min},
      {"TaskRun", "", "timeout: 0s", 30min},
      {"PipelineRun", "", off, 2h, 2h},
      {"PipelineRun", "", off, std::nullopt, 0s},
      {"PipelineRun", "timeouts: {finally: 5m}", "timeouts: {pipeline: 0s, finally: 5m}", 30min},
      {"PipelineRun", "timeouts: {pipeline: 30m0s}", "timeouts: {pipeline: 30m0s}"},
      {"PipelineRun", "timeouts: {pipeline: 0s}", "timeouts: {pipeline: 0s}"},
      {"TaskRun", "timeout: 5m", "timeout: 5m"},
      // Tekton refuses this one, as it would without Gangway.
      {"PipelineRun", "timeouts: {tasks: 2h}", "timeouts: {pipeline: 30m0s, tasks: 2h}"},
      {"PipelineRun", "managedBy: example.com/other", "managedBy: example.com/other, timeouts: {pipeline: 30m0s}"},
  }));
  CAPTURE(row.kind, row.written);
  const json stored = created(as_json(fmt::format("{{kind: {}, metadata: {{}}, spec: {{{}}}}}", row.kind, row.written)),
                              row.configured);
  CHECK(stored["spec"] == as_json("{" + row.stored + "}"));
  CHECK(kept_timeout(*Yaml(stored.dump())) == row.kept);
}

TEST_CASE("a run that another controller manages is never held") {
  CHECK(Shelf().run("pipelineSpec: {}, managedBy: tekton.dev/pipeline").can_hold);
  CHECK_FALSE(Shelf().run("pipelineSpec: {}, managedBy: kueue.x-k8s.io/multikueue").can_hold);
}

}  // namespace
}  // namespace gangway::tekton
