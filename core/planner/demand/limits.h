// Gated pods count towards `parallelism`, semaphores and ResourceQuotas, so a gang that is wider than such a limit can
// never be whole. Gangs that fill one between them are left to the graph of waits.
#pragma once

#include <span>

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// One resource of a ResourceQuota, for which a member of a gang is refused.
struct Shortage {
  std::string title;
  // What the member that was refused takes.
  Amount each = 0;
  // The least that the gang's pods take now, and that it takes once it is whole.
  Amount held = 0;
  Amount whole = 0;
  Amount limit = 0;
};

std::vector<Shortage> shortages_of(const View& view, const HalfMade& gang);

// It also fails the youngest of the gangs that fill a template's `parallelism`, which nothing can give back.
Decision check_limits(const View& view, std::span<const HalfMade> half_made);

}  // namespace gangway::planner
