// Leaving a flavor that fails. Kueue would give a step the same flavor again, even a spot pool that has no nodes. It
// passes over a flavor whose node labels the pod's affinity rules out, and a gated pod's affinity may be narrowed.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

struct Fallback {
  // The flavors that are left, and the labels that rule out those of them which the pods could still get.
  std::vector<std::string> flavors;
  std::vector<NodeLabel> labels;
  // No attempt has been lost on the flavors that remain.
  bool is_fresh_start = false;

  [[nodiscard]] std::vector<PodSet> narrow(std::vector<PodSet> sets) const;
};

// Notes in the ledger each attempt that is being lost to a false start or to its nodes.
Decision count_lost_attempts(const View& view);

// `claim` is that of a step, gang or reservation. A flavor is left only if another one suits the pods.
Fallback fallback_of(const View& view, const Claim& claim, std::span<const PodSet> sets);
// Pods that join a group which has its flavors already leave none.
Fallback fallback_of(const View& view, const Claim& claim, const Pods& pods, const std::string& group);

// Empty if no flavor is left.
Decision announce_fallback(const Claim& claim, std::span<const std::string> flavors);

}  // namespace gangway::planner
