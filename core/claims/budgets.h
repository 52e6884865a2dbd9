// Which slots and reservations a run needs, and which steps each covers.
//
// Claims are taken in one order, so that no set of runs can deadlock: the run's own slot, other slots, then compute.
// Three rules keep that order:
//  - A scope never splits a gang. It widens until the whole gang is inside.
//  - Slots inside a scope that holds slots or compute are taken with that scope's. The inner scopes then take turns.
//  - A reservation inside another is paid by the outer one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/claims/claim.h"
#include "core/model/settings/policy.h"

namespace gangway {

// What must be held before a node's pods start. Indexes are into Budgets::claims, with -1 for none.
struct Cover {
  int slots = -1;
  int reservation = -1;
  NodeId turn = kNoNode;
  // The scope of the template's concurrency key, in Budgets::keys.
  NodeId key = kNoNode;
  bool keep_place = false;
  // The scope whose settings are not known yet, or not valid.
  NodeId unsettled = kNoNode;
};

struct ConcurrencyKey {
  std::string text;
  int limit = 1;
  OnConflict on_conflict = OnConflict::kQueue;

  bool operator==(const ConcurrencyKey&) const = default;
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
  // By the scope that holds each. The root has the run's.
  std::map<NodeId, ConcurrencyKey> keys;
};

// `lent` are the slots that the run's maker holds for it.
Budgets find_budgets(const Run& run, const Site& site, const Resources& lent = {});

ClaimId reservation_id(const Run& run, NodeId scope);
// A slot has one Workload for each queue.
ClaimId slot_id(const RunRef& run, const std::string& scope_path, const std::string& queue);

// The budgets that are held while that node runs, from the innermost outwards.
std::vector<const Claim*> budgets_around(const Budgets& budgets, NodeId node);

// Why a step cannot be paid by a reservation. nullopt if it can.
std::optional<Problem> reservation_mismatch(const Policy& reservation, const Policy& step);

// Whether a slot, reservation, concurrency key or kept place may concern any step. Its time does not grow with the run.
bool may_have_budgets(const Run& run, const Site& site);

// Whether the run as a whole waits for a budget before it starts.
bool holds_whole_run(const Budgets& budgets);

}  // namespace gangway
