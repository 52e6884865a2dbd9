// Steps under a reservation are never shown to Kueue. They are granted here while they fit in what it has admitted.
#pragma once

#include <vector>

#include "core/planner/funding/budget_users.h"
#include "core/planner/funding/grant.h"

namespace gangway::planner {

// The reservation's peak, raised so that each of `asks` is certain to fit.
std::vector<PodSet> pod_sets_to_reserve(const View& view, const Claim& reservation,
                                        const std::vector<const Ask*>& asks);

// Stops the pods that a reservation has paid for and that are past their max-exec-time-seconds, as Kueue would if it
// saw them.
Decision enforce_time_limits(const View& view);

// `workload` is the reservation's, and is admitted.
Funded pay_from(const View& view, const Claim& reservation, const Workload& workload, const Users& users,
                const std::vector<const Ask*>& asks);

}  // namespace gangway::planner
