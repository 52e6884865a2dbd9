// What the webhook may decide ahead of the loop, each saving a write to the pod. Saying no is always safe.
#pragma once

#include <optional>

#include "core/claims/claim.h"
#include "core/model/kueue/queues.h"
#include "core/model/settings/policy.h"

namespace gangway {

// Whether a new pod's claim stands without a look at the rest of its run. A retry's never does: only the loop knows why
// the last attempt ended.
bool is_certain(const Run& run, const Pod& pod, const Claim& claim, const Site& site);

// Whether a new pod is to be refused for now, for Ledger::right_of_way.
bool must_make_way(const Run& run, const Pod& pod, Time now);
// Three of Argo's passes.
inline constexpr Duration kLongestRightOfWay = std::chrono::seconds(30);

// For a new pod whose claim is certain and of Members, in a queue where nothing waits. `earlier` is the Workload named
// as the claim is, if there is one.
std::optional<QueueEntry> certain_entry(const Run& run, const Pod& pod, const Claim& claim, const Workload* earlier,
                                        const Queues& queues);

// For an enqueued pod whose gate Kueue is removing. `present` is how many of its group are Pod::present.
bool may_ungate(const Run& run, const Pod& pod, const Claim& claim, const Workload* workload, int present);

// The marks that any pod of a step gets as it is ungated, by the webhook or by the loop.
StartMarks start_marks(const Run& run, const Pod& pod, const Policy& policy, Time now);

}  // namespace gangway
