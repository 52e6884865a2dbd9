// A snapshot with its claims and indexes. Every stage reads the same View, and none changes it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/claims/assign.h"
#include "core/claims/membership.h"
#include "core/planner/snapshot.h"

namespace gangway::planner {

using Pods = std::vector<const Pod*>;

// Where a run does not show what its engine has seen, the engine is given this long. It is two of Argo's passes.
inline constexpr Duration kEnginePasses = std::chrono::seconds(20);

class View {
 public:
  View(const Snapshot& from, const Run& of, Time at);

  const Snapshot& snapshot;
  const Run& run;
  const Time now;
  // The run has ended, is told to stop, or is past its deadline. Nothing of ours may keep it from ending.
  const bool winding_down;
  const Budgets budgets;
  // What the run says of its place in each line, or is to say. A notice lasts until that queue admits something of it.
  Notices notices;
  // Gated pods that their engine has given up. They are in no claim.
  Pods abandoned;
  PodsByPath by_path;
  // The claims of steps and gangs. Those of slots and reservations are in `budgets`.
  std::vector<Claim> claims;

  // Each is null if there is no such Workload.
  [[nodiscard]] const Workload* workload(std::string_view name) const;
  [[nodiscard]] const Workload* workload_of(const Pod& pod) const;
  // The reservation or seat that has paid for the pod.
  [[nodiscard]] const Workload* payer_of(const Pod& pod) const;
  // The pods that have joined a pod group, ended ones too.
  [[nodiscard]] const Pods& group(const std::string& name) const;
  // The pods beyond a gang's core that are stopped with that pod group.
  [[nodiscard]] const Pods& followers(const std::string& group) const;
  // Whether the pod has started, and all of its group with it.
  [[nodiscard]] bool all_started(const Pod& pod) const;

  // For a pod that an earlier release has ungated, this is the earliest that it can have been.
  [[nodiscard]] Time ungated_at(const Pod& pod) const;

  [[nodiscard]] const Claim& budget(const ClaimId& id) const { return *budgets_by_id_.at(id); }
  // The run now asks for more slots than the budget's Workload has.
  [[nodiscard]] bool is_outgrown(const ClaimId& budget) const { return outgrown_.contains(budget); }
  // The reservation cannot stand in for its steps, which are refused.
  [[nodiscard]] bool is_refused(const ClaimId& budget) const { return objections_.contains(budget); }
  // Steps may start under the budget.
  [[nodiscard]] bool is_admitted(const ClaimId& budget) const;
  // The claim comes after a budget that is not admitted.
  [[nodiscard]] bool lacks_budget(const Claim& claim) const { return claim.after && !is_admitted(*claim.after); }

  // The concurrency key that the claim must have first: the run's, or else a template's. nullopt if it has all.
  struct KeyUse {
    keys::Place place;
    NodeId scope = kRoot;
  };
  [[nodiscard]] std::optional<KeyUse> missing_key(const Claim& claim) const;
  [[nodiscard]] bool lacks_run_key() const { return budgets.keys.contains(kRoot) && !holds(key_at(kRoot, "")); }
  // The key of `scope`, for the step at `path`. The items of an open loop have one scope, and a place each.
  [[nodiscard]] KeyUse key_at(NodeId scope, std::string_view path) const;
  // The template's key that a step needs, if any.
  [[nodiscard]] std::optional<KeyUse> key_of(const Step& step) const;
  [[nodiscard]] bool holds(const KeyUse& key) const;
  // The run that has started this one lacks a key that they share.
  [[nodiscard]] bool lacks_makers_key() const { return snapshot.shared.makers_key && !winding_down; }

  // The way out of a circle for which the run gives that thing back. Null if there is none.
  [[nodiscard]] const circles::WayOut* giving_back(std::string_view id) const;
  [[nodiscard]] static std::string id_of(const keys::Place& place) { return place.key + place.path; }

  // The name of an object that is made for this run.
  [[nodiscard]] std::string name_for(std::string_view purpose) const;

 private:
  void index_workloads();
  void detach_exit_handlers();
  void raise_objections();
  void find_notices();

  std::unordered_map<std::string_view, const Workload*> by_name_;
  std::unordered_map<std::string_view, const Workload*> by_owner_;
  std::unordered_map<std::string_view, const Workload*> by_uid_;
  std::unordered_map<std::string, Pods> groups_;
  std::unordered_map<std::string, Pods> followers_;
  std::unordered_map<std::string_view, const Claim*> budgets_by_id_;
  std::set<ClaimId> outgrown_;
  std::map<ClaimId, Problem> objections_;
};

// Kueue does its part of each step within this, unless something is wrong.
inline constexpr Duration kKueueOverdue = std::chrono::seconds(10);

bool is_exit_handler(const Claim& claim);
// A step that takes no quota, and only waits for an object that it has created.
bool is_launcher(const Claim& claim);
Pods pods_of(std::span<const Step> steps);
// One for each shape.
std::vector<PodSet> sets_of(const Pods& pods);
// When the oldest of them was made.
Time first_created(const Pods& pods, Time otherwise);

}  // namespace gangway::planner
