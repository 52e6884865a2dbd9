#include "server/controller/queue_faults.h"

#include "core/base/log.h"
#include "core/objects/kueue_keys.h"

namespace gangway::controller {

void QueueFaultReporter::check(const std::string& name, const ClusterQueue& queue) {
  for (const std::string& fault : queue.line.faults) {
    if (!reported_.insert(queue.uid + fault).second) continue;
    log::warning(fault, {{"clusterQueue", name}});
    const std::string api_version = std::string(kueue::kGroup) + "/" + std::string(kueue::kVersion);
    environment_.record({{api_version, "ClusterQueue", "", name, queue.uid}, true, "BadSetting", "", fault, fault});
  }
}

}  // namespace gangway::controller
