#include "server/controller/missing_run.h"

#include "core/engines/engines.h"
#include "kube/informer/informer.h"

namespace gangway::controller {

std::optional<RunRef> run_named_in(const Snapshot& snapshot) {
  for (const Pod* pod : snapshot.pods) {
    if (pod->managed) return *pod->origin.run;
  }
  for (const Workload* workload : snapshot.workloads) {
    if (workload->run) return *workload->run;
  }
  return std::nullopt;
}

kube::Task<bool> is_gone(Environment& environment, RunRef run) {
  const auto kind = find_kind(run.api_version, run.kind);
  // Some helper pods are owned by an object that is no run.
  if (!kind || !kind->api.is_run) co_return true;
  const kube::Resource runs = resource_of(kind->api);
  const kube::Request read_run = kube::get(runs.object(run.ns, run.name));
  const kube::Response answer = co_await environment.send(read_run);
  JsonParser parser;
  const JsonView body = kube::parse_leniently(parser, answer.body);
  if (answer.ok()) co_return body["metadata"]["uid"].str() != run.uid;
  if (answer.status != kube::kNotFound) co_return false;
  if (body["details"]["name"].str() == run.name) co_return true;

  // The 404 is about the path. Either the engine has been uninstalled, or the API server has only just started.
  const kube::Request read_definition =
      kube::list_page({"apiextensions.k8s.io", "v1", "customresourcedefinitions", false},
                      {.fields = "metadata.name=" + runs.name(), .metadata_only = true}, "");
  const kube::Response definitions = co_await environment.send(read_definition);
  const JsonView list = parser.try_parse(definitions.body);
  co_return definitions.ok() && list["metadata"].is_object() && list["items"].size() == 0;
}

}  // namespace gangway::controller
