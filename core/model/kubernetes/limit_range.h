// What a namespace's LimitRanges add to its pods, and what they allow. Kueue applies both to every Workload.
#pragma once

#include "core/base/json_view.h"
#include "core/model/kubernetes/resources.h"

namespace gangway {

struct LimitRange {
  struct Bounds {
    Resources min;
    Resources max;

    // As Kueue has it, a resource that is not requested is within any bounds.
    [[nodiscard]] bool allow(const Resources& requests) const;
    bool operator==(const Bounds&) const = default;
  };

  // For a container that has neither a request nor a limit for the resource.
  Resources default_requests;
  Bounds container;
  Bounds pod;

  // A container with these requests gets no default, and is within the bounds.
  [[nodiscard]] bool leaves_alone(const Resources& requests) const;
  // Adds another LimitRange of the same namespace. A pod must satisfy both, and the first default wins.
  void merge(const LimitRange& other);
  bool operator==(const LimitRange&) const = default;
};

LimitRange read_limit_range(JsonView object);

}  // namespace gangway
