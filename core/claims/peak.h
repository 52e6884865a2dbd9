// The most that a part of a run asks for at any one time, and the pod sets that reserve it.
#pragma once

#include <span>
#include <vector>

#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

// For what is left of `roots`, which are siblings or the root. Each resource has its own peak. Steps that may be
// skipped count, and an open loop counts for the items seen so far, or one.
Resources peak_demand(const Run& run, std::span<const NodeId> roots, const Site& site);

// The pod sets for a reservation: real pod shapes, and what its peak or its declared requests have beyond those.
// `waiting` are the claims that it must pay for now; each of them is certain to fit. `seen` is as for an Outlook.
std::vector<PodSet> reservation_sets(const Run& run, const Claim& reservation, std::span<const Members* const> waiting,
                                     const Site& site, std::span<const Step> seen = {});

}  // namespace gangway
