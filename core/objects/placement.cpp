#include "core/objects/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/model/stored/names.h"
#include "core/objects/pod_edit.h"
#include "core/objects/workloads.h"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::string_view kVolcanoGroup = "scheduling.k8s.io/group-name";
constexpr std::string_view kCoschedulingGroup = "scheduling.x-k8s.io/pod-group";
// In Kubernetes 1.35 a group is one named entry of a Workload.
constexpr std::string_view kEntry = "gang";

constexpr std::array<GroupApi, 6> kApis{{
    {Placement::kKubernetes, "scheduling.k8s.io", "v1beta1", "PodGroup", "podgroups"},
    {Placement::kKubernetes, "scheduling.k8s.io", "v1alpha3", "PodGroup", "podgroups"},
    {Placement::kKubernetes, "scheduling.k8s.io", "v1alpha2", "PodGroup", "podgroups", false},
    {Placement::kKubernetes, "scheduling.k8s.io", "v1alpha1", "Workload", "workloads", false},
    {Placement::kVolcano, "scheduling.volcano.sh", "v1beta1", "PodGroup", "podgroups"},
    {Placement::kCoscheduling, "scheduling.x-k8s.io", "v1alpha1", "PodGroup", "podgroups"},
}};

JsonView group_named_in(JsonView pod, const GroupApi& api) {
  if (api.placement == Placement::kVolcano) return pod["metadata"]["annotations"][kVolcanoGroup];
  if (api.placement == Placement::kCoscheduling) return pod["metadata"]["labels"][kCoschedulingGroup];
  return api.kind == "Workload" ? pod["spec"]["workloadRef"]["name"] : pod["spec"]["schedulingGroup"]["podGroupName"];
}

json spec_for(const GroupApi& api, int count) {
  if (api.placement != Placement::kKubernetes) return {{"minMember", count}};
  const json policy{{"gang", {{"minCount", count}}}};
  if (api.kind == "PodGroup") return {{"schedulingPolicy", policy}};
  return {{"podGroups", json::array({{{"name", kEntry}, {"policy", policy}}})}};
}

}  // namespace

std::span<const GroupApi> group_apis() { return kApis; }

const GroupApi* find_group_api(Placement placement, std::string_view version) {
  const auto* found = std::ranges::find_if(
      kApis, [&](const GroupApi& api) { return api.placement == placement && api.version == version; });
  return found == kApis.end() ? nullptr : found;
}

std::string group_object(const GroupApi& api, const RunRef& run, std::string_view name, int count,
                         std::string_view priority_class) {
  json object{{"apiVersion", fmt::format("{}/{}", api.group, api.version)}, {"kind", api.kind}};
  object["metadata"] = metadata_owned_by(run, name);
  object["spec"] = spec_for(api, count);
  // Kubernetes refuses a group whose priority is not that of its pods, and Volcano orders by the group's.
  const bool has_priority = api.kind == "PodGroup" && api.placement != Placement::kCoscheduling;
  if (has_priority && !priority_class.empty()) object["spec"]["priorityClassName"] = priority_class;
  return to_text(object);
}

std::string resize_patch(const GroupApi& api, int count) { return to_text({{"spec", spec_for(api, count)}}); }

int group_minimum(JsonView object) {
  for (const auto* pointer :
       {"/spec/minMember", "/spec/podGroups/0/policy/gang/minCount", "/spec/schedulingPolicy/gang/minCount"}) {
    if (const auto count = object.at_pointer(pointer).integer()) return static_cast<int>(*count);
  }
  return 0;
}

void join_group(PodEdit& edit, const GroupApi& api, std::string_view name, const Config& config) {
  if (api.placement == Placement::kVolcano) {
    edit.spec("schedulerName", "volcano").annotation(kVolcanoGroup, name);
  } else if (api.placement == Placement::kCoscheduling) {
    edit.spec("schedulerName", config.coscheduler_name).label(kCoschedulingGroup, name);
  } else if (api.kind == "Workload") {
    edit.spec("workloadRef", {{"name", name}, {"podGroup", kEntry}});
  } else {
    edit.spec("schedulingGroup", {{"podGroupName", name}});
  }
}

std::string scheduler_group_of(JsonView pod) {
  for (const GroupApi& api : kApis) {
    if (const JsonView name = group_named_in(pod, api)) return name.text();
  }
  return "";
}

bool names_group_of(JsonView pod, const GroupApi& api) { return static_cast<bool>(group_named_in(pod, api)); }

}  // namespace gangway
