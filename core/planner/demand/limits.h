// Gated pods count towards `parallelism`, semaphores and ResourceQuotas. Half-made gangs that fill such a limit would
// wait for each other for ever, so the youngest is failed.
#pragma once

#include <span>

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// Semaphores and ResourceQuotas are shared between runs. Each run reports its gangs' shares, and fails only a gang of
// its own.
Decision check_limits(const View& view, std::span<const HalfMade> half_made);

}  // namespace gangway::planner
