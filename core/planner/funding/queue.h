// Funds the asks that go through Kueue's queues: enqueues new ones or seats for them, and grants those that Kueue has
// admitted.
#pragma once

#include <span>

#include "core/planner/funding/grant.h"

namespace gangway::planner {

// Exempt asks are granted here too. Those for a reservation are left to fund_from_budgets.
Funded fund_from_queues(const View& view, std::span<const Ask> asks);

// For `on-eviction: protect`: an admitted Workload gets the highest priority.
Decision protect(const Workload& workload);
inline constexpr int kProtectedPriority = INT32_MAX;

}  // namespace gangway::planner
