#include "server/controller/orphans.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/base/log.h"
#include "core/objects/kueue_keys.h"
#include "kube/informer/informer.h"

namespace gangway::controller {
namespace {

kube::Task<> send_once(Environment& environment, kube::Request request) {
  const kube::Response response = co_await environment.send(request);
  // The patch is invalid if Kueue has removed the finalizer meanwhile.
  if (!response.ok() && response.status != kube::kNotFound && response.status != kube::kInvalid)
    log::warning("cannot free a Workload whose pod is gone", {{"path", request.path}, {"error", response.message()}});
}

}  // namespace

void free_orphaned_workloads(Environment& environment, const Cache& cache) {
  auto orphans = cache.orphaned_workloads();
  std::ranges::copy(cache.outdated_workloads(environment.wall_time()), std::back_inserter(orphans));
  for (const Workload* workload : orphans) {
    const auto path = resource_of(find_source(kueue::kGroup, "Workload")->api).object(workload->ns, workload->name);
    if (!workload->deleting)
      kube::spawn(environment.executor(), send_once(environment, kube::remove(path, workload->uid)));
    if (!workload->awaited_finalizer) continue;
    JsonPatch patch;
    patch.test("/metadata/uid", workload->uid);
    const std::string finalizer = "/metadata/finalizers/" + std::to_string(workload->awaited_finalizer.value());
    patch.test(finalizer, kueue::kWorkloadFinalizer);
    patch.remove(finalizer);
    kube::spawn(environment.executor(), send_once(environment, kube::patch(path, kube::Patch::kJson, patch.text())));
  }
}

}  // namespace gangway::controller
