// Patches of a pod's status for the condition mark::kAdmitted.
//
// Argo shows the first condition whose reason is Unschedulable, of any type, and Tekton the first that is not True. So
// ours has that reason, and stands first. Autoscalers go by PodScheduled, which is never touched.
#pragma once

#include <string>
#include <string_view>

#include "core/base/time.h"

namespace gangway {

// A JSON patch, for the pod at that resourceVersion.
std::string first_explanation(std::string_view version, const std::string& message, Time now);
// A strategic merge patch. An empty message removes the condition.
std::string next_explanation(std::string_view uid, const std::string& message, Time now);

}  // namespace gangway
