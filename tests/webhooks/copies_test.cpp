#include "webhooks/copies.h"

#include <nlohmann/json.hpp>

#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "tests/catch.h"

namespace gangway::webhooks {
namespace {

using nlohmann::json;

constexpr const char* kLongAgo = "2020-01-01T00:00:00Z";
constexpr const char* kNow = "2030-01-01T00:00:00Z";

const Engine& argo() { return *find_kind("argoproj.io", "Workflow").value().engine; }
const Engine& tekton() { return *find_kind("tekton.dev", "PipelineRun").value().engine; }

json marked(const std::string& name, const std::string& marked_name, const std::string& submitted = kLongAgo) {
  return {{"metadata", {{"name", name}, {"annotations", {{mark::kName, marked_name}, {mark::kSubmitted, submitted}}}}}};
}

json with(json object, const char* changes) {
  object.merge_patch(json::parse(changes));
  return object;
}

TEST_CASE("a new object is a copy only if it carries the past of a run of its name") {
  const auto [title, run, original] = GENERATE(table<std::string, json, std::string>({
      {"as its author wrote it", {{"metadata", {{"name", "train"}}}}, ""},
      {"restored", marked("train", "train"), kLongAgo},
      {"restored, with a name that was generated", marked("train-x7p4d", "train-*"), kLongAgo},
      {"restored from a release that marked no name", marked("train", ""), kLongAgo},
      {"resubmitted", marked("", "train-*"), ""},
      {"resubmitted with memoizing, which names it", marked("train-x7p4d-9k2mq", "train-*"), ""},
      {"resubmitted with memoizing, under a name like its original's",
       with(marked("train-9k2mq", "train-*"), R"({"status": {"nodes": {"a": {}}}})"), ""},
      {"renamed by hand", marked("train-retry", "train-*"), ""},
      {"renamed", marked("other", "train"), ""},
      {"marked with a time to come", marked("train", "train", "2040-01-01T00:00:00Z"), kNow},
      {"a copy of a copy",
       with(marked("train", "train", kNow),
            R"({"metadata": {"annotations": {"gangway.dev/original": "2020-01-01T00:00:00Z"}}})"),
       kLongAgo},
      {"from the archive, with no marks", {{"status", {{"startedAt", kLongAgo}}}}, kLongAgo},
  }));
  CAPTURE(title);
  JsonParser parser;
  CHECK(original_of(parser.parse(run.dump()), argo(), parse_time(kNow).value()) == parse_time(original));
}

json after_replacing(const Engine& engine, const json& before, json replacement, std::string_view manager = "kubectl") {
  JsonParser old_parser;
  JsonParser parser;
  const ReviewRequest request{.object = parser.parse(replacement.dump()),
                              .old_object = old_parser.parse(before.dump()),
                              .field_manager = manager};
  replacement.merge_patch(undo_replacement(request, engine));
  return replacement;
}

TEST_CASE("a replacement keeps the marks, the hold, and what the engine has done") {
  const json workflow{{"kind", "Workflow"}, {"metadata", {{"name", "train"}}}, {"spec", {{"entrypoint", "main"}}}};
  const json held = with(workflow, R"({"spec": {"suspend": true}, "status": {"phase": "Running"}, "metadata": {
      "labels": {"workflows.argoproj.io/phase": "Running"},
      "annotations": {"gangway.dev/held": "true", "gangway.dev/submitted": "2020-01-01T00:00:00Z"}}})");
  CHECK(after_replacing(argo(), held, workflow) == held);
  CHECK(after_replacing(argo(), held, workflow, mark::kFieldManager) == workflow);

  CHECK(after_replacing(argo(), held,
                        with(workflow, R"({"metadata": {"annotations": {"gangway.dev/maker": "{}"}}})")) == held);

  const json pipeline_run{{"kind", "PipelineRun"}, {"spec", {{"pipelineRef", {{"name", "deploy"}}}}}};
  const json pending = with(pipeline_run, R"({"spec": {"status": "PipelineRunPending"}, "metadata": {
      "annotations": {"gangway.dev/held": "true", "gangway.dev/submitted": "2020-01-01T00:00:00Z"}}})");
  CHECK(after_replacing(tekton(), pending, pipeline_run) == pending);
  const char* cancels = R"({"spec": {"status": "Cancelled"}})";
  CHECK(after_replacing(tekton(), pending, with(pipeline_run, cancels)) == with(pending, cancels));
}

}  // namespace
}  // namespace gangway::webhooks
