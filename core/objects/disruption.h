// What a pod's own fields say about a stop that Gangway did not begin.
#pragma once

#include <optional>

#include "core/base/json_view.h"
#include "core/model/run/eviction.h"

namespace gangway {

// A pod is disrupted if it is deleted, or if it has failed though none of its containers has failed by itself. Reasons
// only name the cause: one that is not known here is a disruption all the same. The result is Cause::kOwnLimit where
// the kubelet has stopped the pod for its own deadline or limits.
std::optional<Eviction> read_disruption(JsonView pod);

}  // namespace gangway
