// Kueue's marks on pods and Workloads.
#pragma once

#include <string_view>

namespace gangway::kueue {

inline constexpr std::string_view kGroup = "kueue.x-k8s.io";
inline constexpr std::string_view kVersion = "v1beta2";
// The schemas of its kinds, which anyone who may use the cluster may read.
inline constexpr std::string_view kSchemasPath = "/openapi/v3/apis/kueue.x-k8s.io/v1beta2";
// The reason of PodsReady=False with which waitForPodsReady counts from that condition's own time.
inline constexpr std::string_view kWaitForRecovery = "WaitForRecovery";
inline constexpr std::string_view kMultiKueueController = "kueue.x-k8s.io/multikueue";
inline constexpr std::string_view kProvisioningController = "kueue.x-k8s.io/provisioning-request";

inline constexpr std::string_view kGate = "kueue.x-k8s.io/admission";
inline constexpr std::string_view kTopologyGate = "kueue.x-k8s.io/topology";
// Both a label and a finalizer.
inline constexpr std::string_view kManaged = "kueue.x-k8s.io/managed";
// A label, and from Kueue 0.18 also an annotation, which wins.
inline constexpr std::string_view kGroupName = "kueue.x-k8s.io/pod-group-name";
inline constexpr std::string_view kGroupCount = "kueue.x-k8s.io/pod-group-total-count";
inline constexpr std::string_view kGroupIndex = "kueue.x-k8s.io/pod-group-pod-index";
// An author's ways to have Kueue number a group's pods.
inline constexpr std::string_view kGroupIndexFrom = "kueue.x-k8s.io/pod-group-pod-index-label";
inline constexpr std::string_view kIndexOffset = "kueue.x-k8s.io/pod-index-offset";
inline constexpr std::string_view kPodSetGroup = "kueue.x-k8s.io/podset-group-name";
inline constexpr std::string_view kRoleHash = "kueue.x-k8s.io/role-hash";
// With this, Kueue gates a pod but neither queues it nor gives it a default queue.
inline constexpr std::string_view kSuspendingParent = "kueue.x-k8s.io/pod-suspending-parent";
inline constexpr std::string_view kFastAdmission = "kueue.x-k8s.io/pod-group-fast-admission";
inline constexpr std::string_view kServing = "kueue.x-k8s.io/pod-group-serving";
inline constexpr std::string_view kPrebuiltWorkload = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr std::string_view kRetriable = "kueue.x-k8s.io/retriable-in-group";
inline constexpr std::string_view kAdmissionGatedBy = "kueue.x-k8s.io/admission-gated-by";

inline constexpr std::string_view kWorkloadFinalizer = "kueue.x-k8s.io/resource-in-use";

}  // namespace gangway::kueue
