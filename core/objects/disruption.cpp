#include "core/objects/disruption.h"

#include "core/model/stored/names.h"
#include "core/objects/fields.h"

namespace gangway {
namespace {

struct ContainerEnds {
  bool any_started = false;
  bool any_failed = false;
};

ContainerEnds read_container_ends(JsonView status) {
  ContainerEnds ends;
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView container : status[list].items()) {
      const JsonView end = container["state"]["terminated"];
      // The kubelet and the runtime make up an exit code for a container that they have lost, as in a reboot.
      const bool is_lost = end["reason"].str().ends_with("Unknown");
      ends.any_started |= end || container["state"]["running"];
      ends.any_failed |= end && !is_lost && end["exitCode"].integer() != 0;
    }
  }
  return ends;
}

// The kubelet gives a pod a reason only where it has stopped or refused the pod itself. Exit codes then prove nothing.
std::optional<Eviction> read_failure(JsonView pod) {
  const JsonView status = pod["status"];
  const auto reason = status["reason"].str();
  const ContainerEnds ends = read_container_ends(status);
  if (reason == mark::kEndedByUs || (reason.empty() && ends.any_failed)) return std::nullopt;
  const JsonView by_kueue = true_condition(pod, "TerminatedByKueue");
  const auto message = (by_kueue ? by_kueue : status)["message"].text();
  if (!ends.any_started) return Eviction{Cause::kRejected, message};
  if (reason.empty()) return Eviction{Cause::kNodeLost, "its containers were lost"};
  // An eviction for the node's sake comes with DisruptionTarget. One for the pod's own storage limits does not.
  return Eviction{reason == "Evicted" ? Cause::kOwnLimit : Cause::kEvictedByKubelet, message};
}

}  // namespace

std::optional<Eviction> read_disruption(JsonView pod) {
  const JsonView status = pod["status"];
  if (status["reason"].str() == "DeadlineExceeded") return Eviction{Cause::kOwnLimit, status["message"].text()};
  const JsonView condition = true_condition(pod, "DisruptionTarget");
  const auto reason = condition["reason"].str();
  const auto message = condition["message"].text();
  // These two come with the pod's last status. Any other condition is stale unless a deletion has followed it.
  if (reason == "TerminationByKubelet") return Eviction{Cause::kEvictedByKubelet, message};
  if (reason == "DeletionByPodGC") return Eviction{Cause::kNodeLost, message};
  if (!pod["metadata"]["deletionTimestamp"]) {
    const bool has_failed = status["phase"].str() == "Failed" && !pod["metadata"]["annotations"][mark::kStopped];
    return has_failed ? read_failure(pod) : std::nullopt;
  }
  if (reason == "DeletionByTaintManager") return Eviction{Cause::kNodeLost, message};
  if (reason == "PreemptionByScheduler") return Eviction{Cause::kPreemptedByScheduler, message};
  if (reason == "EvictionByEvictionAPI") return Eviction{Cause::kDrained, pod["spec"]["nodeName"].text()};
  return Eviction{Cause::kDeleted, "before its work had ended"};
}

}  // namespace gangway
