#include <fmt/format.h>

#include "tests/catch.h"
#include "webhooks/validate.h"

namespace gangway::webhooks {
namespace {

std::string object_with(const std::string& kind, const std::string& annotations) {
  const std::string spec = R"({"entrypoint": "main", "templates": [{"name": "main", "suspend": {}}]})";
  return fmt::format(
      R"({{"apiVersion": "argoproj.io/v1alpha1", "kind": "{}", "metadata": {{"annotations": {{{}}}}}, "spec": {}}})",
      kind, annotations, kind == "Workflow" ? spec : R"({"workflowSpec": )" + spec + "}");
}

Verdict verdict_on(const std::string& kind, const std::string& annotations,
                   const std::optional<std::string>& before = {}, const std::string& enabled = "true") {
  JsonParser parser;
  JsonParser old_parser;
  Cache cache;
  cache.apply(*find_source("v1", "Namespace"),
              parser.parse(R"({"metadata": {"name": "a", "labels": {"gangway.dev/enabled": ")" + enabled + R"("}}})"));
  const ReviewRequest request{before ? "UPDATE" : "CREATE", "", "a", parser.parse(object_with(kind, annotations)),
                              before ? old_parser.parse(object_with(kind, *before)) : JsonView()};
  return validate(request, *find_kind("argoproj.io", kind), CacheReader(cache, RunSize::kAny));
}

const std::string kBad = R"("gangway.dev/gang": "yes")";
const std::string kRefusal =
    R"(metadata.annotations[gangway.dev/gang]: "yes" is not one of false, true, layer; write it like "true")";

TEST_CASE("a refusal has the field, the fault and the fix") {
  CHECK(verdict_on("Workflow", kBad).denial == kRefusal);
  CHECK(verdict_on("Workflow", R"("gangway.dev/gang": "true")").denial.empty());
}

TEST_CASE("a namespace that is observed is only warned") {
  const Verdict verdict = verdict_on("Workflow", kBad, {}, "observe");
  CHECK(verdict.denial.empty());
  CHECK(verdict.warnings == std::vector{"would be refused: " + kRefusal});
}

TEST_CASE("an update is refused only for a fault that it brings to a template") {
  CHECK(verdict_on("Workflow", kBad, "").denial.empty());
  CHECK(verdict_on("CronWorkflow", kBad, "").denial == kRefusal);
  const Verdict verdict = verdict_on("CronWorkflow", kBad + R"(, "written-by": "argo")", kBad);
  CHECK(verdict.denial.empty());
  CHECK(verdict.warnings == std::vector{kRefusal});
}

TEST_CASE("warnings fit what the API server passes on") {
  std::string annotations = R"("gangway.dev/new\nline": "")";
  for (int i = 0; i < 50; ++i) annotations += fmt::format(R"(, "gangway.dev/{}{}": "")", std::string(290, 'x'), i);
  const auto warnings = verdict_on("Workflow", annotations).warnings;
  std::string all;
  for (const auto& warning : warnings) all += warning;
  CHECK(all.size() < 4096);
  CHECK(all.find('\n') == std::string::npos);
  CHECK(warnings.back() == "and 43 more; `gangway plan` shows them all");
}

}  // namespace
}  // namespace gangway::webhooks
