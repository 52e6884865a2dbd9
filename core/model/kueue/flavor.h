// A ResourceFlavor, and whether a pod may have it, as Kueue decides that.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/model/kubernetes/resources.h"
#include "core/model/kueue/workload.h"

namespace gangway {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  bool operator==(const Taint&) const = default;
};

struct Flavor {
  // The flavor's node labels, and the tolerations that it gives to pods.
  PodAdditions additions;
  std::vector<Taint> taints;
  bool topology_aware = false;
  bool operator==(const Flavor&) const = default;
};

// The shape tolerates the flavor's taints, and its selector and required affinity agree with the flavor's labels.
bool may_run_on(const Shape& shape, const Flavor& flavor);

// The pod's selector has all of the flavor's node labels, as it does once it has been admitted there.
bool is_sent_to(const Shape& shape, const Flavor& flavor);

using NodeLabel = std::pair<std::string, std::string>;
// The shape, narrowed to the nodes that have none of these labels.
Shape without_nodes(Shape shape, std::span<const NodeLabel> labels);
// The shape's node affinity as JSON, narrowed to the nodes that have none of these labels.
std::string node_affinity_without(const Shape& shape, std::span<const NodeLabel> labels);

// Whether the two above have narrowed it, and the shape without what they have added.
bool is_narrowed(const Shape& shape);
Shape as_authored(Shape shape);
// Its selector names the label, or its required node affinity lists that value alone.
bool demands_node_label(const Shape& shape, const NodeLabel& label);
// It must run beside other pods, wherever those are.
bool has_pod_affinity(const Shape& shape);

// Such as nvidia.com/gpu.
bool is_extended_resource(std::string_view name);

// Many API servers give a pod a toleration for each extended resource that it requests.
Shape with_device_tolerations(Shape shape);

// A text that is equal for node constraints that mean the same, whoever wrote them. Device tolerations and
// Gangway's own narrowing are left out.
std::string comparable_constraints(const Shape& shape);

}  // namespace gangway
