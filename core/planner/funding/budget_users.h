// Who uses each slot and reservation, and which of them the run wants now.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/planner/decision.h"
#include "core/planner/demand/obstacles.h"

namespace gangway::planner {

// A pod that is under a budget and has not ended.
struct User {
  Step step;
  const Claim* claim = nullptr;
};
using Users = std::vector<User>;

struct BudgetUse {
  // Every budget has an entry.
  std::map<ClaimId, Users> users;
  std::set<ClaimId> wanted;
  // Resumes the `suspend` nodes whose reservation is admitted.
  Decision decision;
};

BudgetUse find_budget_use(const View& view, const Obstacles& obstacles);

inline const Budget& budget_of(const Claim& claim) { return std::get<Budget>(claim.demand); }

}  // namespace gangway::planner
