// A gated pod holds its engine's locks, and counts towards `parallelism`. So a run that holds a slot or reservation can
// come to wait for a pod that waits for just that. The run then gives way if it can, and names both sides if it cannot.
#pragma once

#include <map>
#include <set>

#include "core/planner/funding/budget_users.h"

namespace gangway::planner {

struct Standoffs {
  // With a wait for each lock that the run waits for, in a standoff or not.
  Decision decision;
  // These are given back, and asked for again once a pod waits under them.
  std::set<ClaimId> giving_way;
};

Standoffs find_standoffs(const View& view, const std::map<ClaimId, Users>& users);

}  // namespace gangway::planner
