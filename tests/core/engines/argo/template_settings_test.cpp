// A Workflow keeps the settings that it took from other objects.

#include <fmt/format.h>

#include "core/engines/argo/argo.h"
#include "core/model/settings/policy.h"
#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/core/cache/cluster.h"

namespace gangway::test {
namespace {

struct Referrer {
  std::string kind;
  // The object's metadata and spec, where `$` stands for the labels under test.
  std::string object;
  std::string metadata;
  std::string spec;
  // What Argo has stored of it.
  std::string status;
};

const std::string kPlainTemplates = "templates: [{name: main, container: {}}]";
const std::string kStoredSpec = "storedWorkflowTemplateSpec: {" + kPlainTemplates + "}";

void put_referred(Cache& cache, const Referrer& referrer, const std::string& labels) {
  std::string object = referrer.object;
  object.replace(object.find('$'), 1, "labels: {" + labels + "}");
  load(cache, fmt::format("{{apiVersion: argoproj.io/v1alpha1, kind: {}, metadata: {{name: lib, {}{}}}", referrer.kind,
                          referrer.kind.starts_with("Cluster") ? "" : "namespace: team, ", object));
}

std::string queue_of(const std::string& manifest, const Cache& cache) {
  std::string queue;
  for_each_object(manifest, [&](JsonView object) {
    const Run run = argo::engine().read_run(object, cache);
    queue = step_policy(run, run.distinct_steps().at(0), nullptr, cache.site("team")).queue;
  });
  return queue;
}

TEST_CASE("editing or deleting what a Workflow refers to does not change it") {
  const std::string on_object = "$}, spec: {" + kPlainTemplates + "}";
  const std::string on_template = "}, spec: {templates: [{name: main, metadata: {$}, container: {}}]}";
  const Referrer referrer = GENERATE_COPY(values<Referrer>({
      {"WorkflowTemplate", on_object, "", "workflowTemplateRef: {name: lib}", kStoredSpec},
      {"WorkflowTemplate", on_template, "", "workflowTemplateRef: {name: lib}", kStoredSpec},
      {"ClusterWorkflowTemplate", on_object, "", "workflowTemplateRef: {name: lib, clusterScope: true}", kStoredSpec},
      {"CronWorkflow", on_object, "labels: {workflows.argoproj.io/cron-workflow: lib}, ", kPlainTemplates, ""},
      {"WorkflowTemplate", on_template, "",
       "templates: [{name: main, steps: [[{name: a, templateRef: {name: lib, template: main}}]]}]",
       "storedTemplates: {namespaced/lib/main: {name: main, container: {}}}"},
  }));
  const auto [labels, queue] = GENERATE(
      table<std::string, std::string>({{"kueue.x-k8s.io/queue-name: first, team: blue", "first"}, {"", "default"}}));
  CAPTURE(referrer.kind, referrer.object, referrer.spec, labels);
  Cache cache;
  put_referred(cache, referrer, labels);
  const auto mark_for = [&](const std::string& manifest) {
    std::string text;
    for_each_object(manifest, [&](JsonView object) { text = argo::engine().template_settings(object, cache); });
    return text;
  };
  const std::string unmarked = workflow(referrer.spec, referrer.metadata, referrer.status);
  const std::string kept = mark_for(unmarked);
  CHECK(kept.find("blue") == std::string::npos);
  const std::string marked = workflow(
      referrer.spec, fmt::format("{}annotations: {{{}: '{}'}}", referrer.metadata, mark::kTemplateSettings, kept),
      referrer.status);
  CHECK(queue_of(marked, Cache()) == queue);

  put_referred(cache, referrer, "kueue.x-k8s.io/queue-name: second");
  CHECK(queue_of(marked, cache) == queue);
  CHECK(queue_of(unmarked, cache) == "second");
  std::string resubmitted = marked;
  resubmitted.erase(resubmitted.find("uid: wf-uid, "), 13);
  CHECK(queue_of(resubmitted, cache) == "second");
  CHECK(mark_for(marked).find("second") != std::string::npos);
}

TEST_CASE("a Workflow that refers to nothing gets no mark") {
  for_each_object(workflow(kPlainTemplates),
                  [](JsonView object) { CHECK(argo::engine().template_settings(object, Cache()).empty()); });
}

}  // namespace
}  // namespace gangway::test
