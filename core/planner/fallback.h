// Leaving a flavor that fails. Kueue would give a step the same flavor again, even a spot pool that has no nodes. It
// passes over a flavor whose node labels the pod's affinity rules out, and a gated pod's affinity may be narrowed.
//
// Leaving is a trial, since the next flavor may suit the step less than it seems. One that fails there too goes back.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

struct Fallback {
  // The flavors that are left, and the labels that rule out those of them which the pods could still get.
  std::vector<std::string> flavors;
  std::vector<NodeLabel> labels;
  // How many were lost on those flavors.
  int attempts = 0;

  [[nodiscard]] std::vector<PodSet> narrow(std::vector<PodSet> sets) const;
};

// `claim` is that of a step, gang or reservation. A flavor is left only if all of the pods fit flavors that have not
// failed them, or that failed them longer ago.
Fallback fallback_of(const View& view, const Claim& claim, std::span<const PodSet> sets);
// Pods that join a group which has its flavors already leave none.
Fallback fallback_of(const View& view, const Claim& claim, const Pods& pods, const std::string& group);

// The enqueued pods were narrowed to flavors that their queue can no longer give them, as after a move.
bool are_stranded(const View& view, const Claim& claim, const Pods& pods);

// Empty if no flavor is left.
Decision announce_fallback(const Claim& claim, std::span<const std::string> flavors);

}  // namespace gangway::planner
