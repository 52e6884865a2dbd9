// Which slots and reservations a run needs, and which steps each covers.
//
// Claims are taken in one order, so that no set of runs can deadlock: the run's own slot, other slots, then compute.
// Three rules keep that order:
//  - A scope never splits a gang. It widens until the whole gang is inside.
//  - Slots inside a scope that holds slots or compute are taken with that scope's. The inner scopes then take turns.
//  - A reservation inside another is paid by the outer one.
#pragma once

#include <map>
#include <vector>

#include "model/claim.h"
#include "model/policy.h"

namespace gangway {

// What must be held before a node's pods start. Indexes are into Budgets::claims, with -1 for none.
struct Cover {
  int slots = -1;
  int reservation = -1;
  NodeId turn = kNoNode;
  bool keep_place = false;
  // The scope whose settings are not known yet, or not valid.
  NodeId unsettled = kNoNode;
};

struct Budgets {
  // Each comes after the one that its `after` names.
  std::vector<Claim> claims;
  // By NodeId.
  std::vector<Cover> covers;
  // Of every node that carries settings of its own, and of the root.
  std::map<NodeId, Policy> policies;
  // The slots that each turn-taking scope uses.
  std::map<NodeId, Resources> turns;
};

Budgets find_budgets(const Run& run, const Site& site);

// Why a step cannot be paid by a reservation. Empty if it can.
std::string reservation_mismatch(const Policy& reservation, const Policy& step);

// Whether a slot, reservation or kept place may concern any step. Its time does not grow with the run.
bool may_have_budgets(const Run& run, const Site& site);

// Whether the run as a whole waits for a budget before it starts.
bool holds_whole_run(const Budgets& budgets);

}  // namespace gangway
