// A snapshot with its claims and indexes. Every stage reads the same View, and none changes it.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/assign.h"
#include "model/membership.h"
#include "planner/snapshot.h"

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
  // Gated pods that their engine has given up. They are in no claim.
  Pods abandoned;
  PodsByPath by_path;
  // The claims of steps and gangs. Those of slots and reservations are in `budgets`.
  std::vector<Claim> claims;

  // Each is null if there is no such Workload.
  [[nodiscard]] const Workload* workload(std::string_view name) const;
  [[nodiscard]] const Workload* workload_of(const Pod& pod) const;
  // The pods that have joined a pod group, ended ones too.
  [[nodiscard]] const Pods& group(const std::string& name) const;
  // The pods beyond a gang's core that are stopped with that pod group.
  [[nodiscard]] const Pods& followers(const std::string& group) const;
  // Whether the pod has started, and all of its group with it.
  [[nodiscard]] bool all_started(const Pod& pod) const;

  [[nodiscard]] const Claim& budget(const ClaimId& id) const { return *budgets_by_id_.at(id); }
  // The run now asks for more slots than the budget's Workload has.
  [[nodiscard]] bool is_outgrown(const ClaimId& budget) const { return outgrown_.contains(budget); }
  // Steps may start under the budget.
  [[nodiscard]] bool is_admitted(const ClaimId& budget) const;
  // The claim comes after a budget that is not admitted.
  [[nodiscard]] bool lacks_budget(const Claim& claim) const { return claim.after && !is_admitted(*claim.after); }

  // The name of an object that is made for this run.
  [[nodiscard]] std::string name_for(std::string_view purpose) const;

 private:
  void index_workloads();
  void detach_exit_handlers();

  std::unordered_map<std::string_view, const Workload*> by_name_;
  std::unordered_map<std::string_view, const Workload*> by_owner_;
  std::unordered_map<std::string, Pods> groups_;
  std::unordered_map<std::string, Pods> followers_;
  std::unordered_map<std::string_view, const Claim*> budgets_by_id_;
  std::set<ClaimId> outgrown_;
};

bool is_exit_handler(const Claim& claim);
Pods pods_of(std::span<const Step> steps);
// When the oldest of them was made.
Time first_created(const Pods& pods, Time otherwise);

}  // namespace gangway::planner
