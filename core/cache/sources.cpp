#include "core/cache/sources.h"

#include <algorithm>
#include <vector>

#include "core/engines/engines.h"
#include "core/objects/kueue_keys.h"

namespace gangway {
namespace {

using Role = Source::Role;

std::vector<Source> list_sources() {
  using kueue::kGroup;
  using kueue::kVersion;
  std::vector<Source> all{
      {Role::kNamespace, {"", "v1", "Namespace", "namespaces", false}},
      {Role::kLimitRange, {"", "v1", "LimitRange", "limitranges"}},
      {Role::kLocalQueue, {kGroup, kVersion, "LocalQueue", "localqueues"}},
      {Role::kClusterQueue, {kGroup, kVersion, "ClusterQueue", "clusterqueues", false}},
      {Role::kCohort, {kGroup, kVersion, "Cohort", "cohorts", false}},
      {Role::kFlavor, {kGroup, kVersion, "ResourceFlavor", "resourceflavors", false}},
      {Role::kAdmissionCheck, {kGroup, kVersion, "AdmissionCheck", "admissionchecks", false}},
      {Role::kWorkloadPriority, {kGroup, kVersion, "WorkloadPriorityClass", "workloadpriorityclasses", false}},
      {Role::kPodPriority, {"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", false}},
      {Role::kRuntimeClass, {"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false}},
      {Role::kWorkload, {kGroup, kVersion, "Workload", "workloads"}},
  };
  for (const Engine* engine : engines()) {
    for (const ApiKind& api : engine->kinds()) all.push_back({api.is_run ? Role::kRun : Role::kTemplate, api, engine});
    for (const auto selector : engine->pod_selectors())
      all.push_back({Role::kPod, {"", "v1", "Pod", "pods"}, nullptr, selector});
  }
  std::ranges::stable_sort(all, {}, &Source::role);
  return all;
}

}  // namespace

std::span<const Source> sources() {
  static const std::vector<Source> all = list_sources();
  return all;
}

const Source* find_source(std::string_view api_version, std::string_view kind) {
  const auto group = api_version == "v1" ? "" : api_version.substr(0, api_version.find('/'));
  const auto found = std::ranges::find_if(
      sources(), [&](const Source& source) { return source.api.group == group && source.api.kind == kind; });
  return found == sources().end() ? nullptr : &*found;
}

}  // namespace gangway
