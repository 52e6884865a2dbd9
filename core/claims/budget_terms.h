// What a slot or reservation takes from the steps under it, so that it queues as they would.
#pragma once

#include <optional>
#include <string>

#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

// The budget's WorkloadPriorityClass, or else the highest priority of its steps. nullopt if that class does not exist.
std::optional<Priority> budget_priority(const Run& run, const Claim& budget, const Site& site);

// What Kueue would copy from the steps' pods to their Workloads. Where two steps differ, the earlier one counts.
std::map<std::string, std::string> provisioning_of(const Run& run, const Claim& reservation);

// Why a reservation cannot stand in for its steps. nullopt if it can.
std::optional<Problem> objection_to(const Run& run, const Claim& reservation, const Site& site);

// Why one pod cannot be paid by a reservation. Kueue never sees such a pod, so it cannot do what the shape asks.
std::optional<Problem> objection_to(std::string_view subject, const Shape& shape);

}  // namespace gangway
