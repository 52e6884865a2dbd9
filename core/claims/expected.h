// What can be told of a run's pods before its engine has made them.
#pragma once

#include <span>

#include "core/model/kubernetes/pod.h"
#include "core/model/settings/policy.h"

namespace gangway {

// The shape that the step's pod is expected to have, with the executor's requests and the namespace's defaults. It
// lacks what only the pod shows: injected containers, a RuntimeClass's overhead, the defaults in the engine's own
// configuration, and the affinity that ties a step to its helper.
Shape expected_shape(const Template& spec, const Site& site);

// What the cluster has added to the requests of this pod of the template.
Resources added_to(const Pod& pod, const Template& spec, const Site& site);

// Whether the tree shows how many pods this node stands for, and all that they request. Its children are not looked at.
bool has_known_demand(const Node& node);

// Whether every pod that is still to come under `roots` is foreseen, with all that it will request.
bool is_foreseen(const Run& run, std::span<const NodeId> roots);

}  // namespace gangway
