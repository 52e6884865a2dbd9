// What each container of a pod asks for, before defaults are applied and the amounts are added up.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/json_view.h"
#include "core/model/kubernetes/resources.h"
#include "core/model/run/finding.h"

namespace gangway {

// Requests and limits as they are written. Both keep a zero, which stops a limit or a default from standing in.
struct Requirements {
  Resources requests;
  Resources limits;

  // Lays a `resources` field over these. Entries that are no quantity are left out.
  void merge(JsonView resources);
  // A limit stands in for a missing request, as the API server would have it.
  [[nodiscard]] Resources effective() const;
  bool operator==(const Requirements&) const = default;
};

struct Container {
  // A sidecar is an init container that keeps running.
  enum class Role : std::uint8_t { kMain, kInit, kSidecar };

  Role role = Role::kMain;
  Requirements resources;
  // The engine's own. It asks for the config's executorRequests where it has no request of its own.
  bool executor = false;
  // The engine divides a LimitRange's default among all such containers, as Tekton does for steps.
  bool shares_defaults = false;
  bool operator==(const Container&) const = default;
};

struct PodResources {
  // Init containers are in the order in which they start.
  std::vector<Container> containers;
  Requirements pod_level;
  Resources overhead;
  bool operator==(const PodResources&) const = default;
};

// Has the init containers first, and then the others.
PodResources read_pod_resources(JsonView spec);

// What the scheduler charges for the pod.
Resources total_requests(const PodResources& pod);

// The part of that which only an init container needs.
Resources init_surplus(const PodResources& pod);

// The first entry of a `resources` field that is no quantity. The finding has no path.
std::optional<Finding> find_bad_quantity(JsonView resources);

}  // namespace gangway
