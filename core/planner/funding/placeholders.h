// Kept places. Kueue orders a queue by the age of its Workloads. A placeholder is an inactive Workload that is made
// when the run is submitted. When a later step names it as its pod group, Kueue refits it, and the step has the run's
// age.
#pragma once

#include <string>
#include <vector>

#include "core/planner/decision.h"

namespace gangway::planner {

struct Placeholders {
  // Creates them, activates those that pods have joined, and deletes those that are left over.
  Decision decision;
  // The names of those that no pod has joined.
  std::vector<std::string> unused;
  // Some are created in this plan. Steps wait for the next one, which can use them.
  bool being_created = false;
};

Placeholders plan_placeholders(const View& view);

}  // namespace gangway::planner
