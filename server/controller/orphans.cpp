#include "server/controller/orphans.h"

#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/objects/kueue_keys.h"
#include "kube/informer/informer.h"

namespace gangway::controller {
namespace {

kube::Task<> send_once(Environment& environment, kube::Request request) { co_await environment.send(request); }

}  // namespace

void free_orphaned_workloads(Environment& environment, const Cache& cache) {
  for (const Workload* workload : cache.orphaned_workloads()) {
    JsonPatch patch;
    patch.test("/metadata/uid", workload->uid);
    patch.test("/metadata/finalizers/0", kueue::kWorkloadFinalizer);
    patch.remove("/metadata/finalizers/0");
    const auto path = resource_of(find_source(kueue::kGroup, "Workload")->api).object(workload->ns, workload->name);
    kube::spawn(environment.executor(), send_once(environment, kube::patch(path, kube::Patch::kJson, patch.text())));
  }
}

}  // namespace gangway::controller
