// Reads the settings and assigns steps to claims. The webhook, the loop, `plan` and `status` all come here, so they
// cannot disagree.
#pragma once

#include <span>
#include <vector>

#include "core/claims/budgets.h"
#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

// More helpers than this at once in one run are queued like steps: authors can forge a helper's marks.
inline constexpr int kMostHelpers = 10;

// The claim of one pod, before any budget is considered. Takes time by the pod's depth in the run, not by the run's
// size.
Claim claim_for(const Run& run, const Pod& pod, const Site& site);

// The claims of the managed ones among `pods`, in the order of their first pod. They point into `pods`.
std::vector<Claim> assign(const Run& run, std::span<const Pod* const> pods, const Budgets& budgets, const Site& site);

// The steps of any claim but a budget.
std::span<const Step> steps_of(const Claim& claim);

// A helper of this shape is not queued.
bool is_small(const Shape& helper, const Config& config);

// Members::anchor for a step with this setting. kNoNode if there is no loop or layer to make a gang of.
NodeId gang_anchor(const Run& run, NodeId step, Gang gang);

// The pods that the run's steps are expected to make, so that claims can be worked out ahead. An open loop gives one.
std::vector<Pod> expected_pods(const Run& run, const Site& site);

// Whether the step would be queued again, and not fail, if it were stopped now for that cause.
bool would_run_again(const Run& run, const Step& step, const Policy& policy, Cause cause);

}  // namespace gangway
