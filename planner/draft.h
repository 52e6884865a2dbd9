// A plan in the making, which the planner's passes share.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/assign.h"
#include "model/roster.h"
#include "planner/plan.h"

namespace gangway::planner {

using Pods = std::vector<const Pod*>;

// Pods that are ready to be released together out of a reservation.
struct Order {
  const Claim* claim = nullptr;
  Members members;
  std::vector<std::optional<Rank>> ranks;
  std::string group;
  // Members of the same gang that already run.
  int running = 0;
};

// A gang whose members wait for others that the engine has yet to make.
struct HalfMade {
  const Claim* claim = nullptr;
  std::vector<Step> waiting;
  std::vector<NodeId> missing;
};

struct Draft {
  Draft(const Snapshot& from, const Run& of, Time at);

  const Snapshot& snapshot;
  const Run& run;
  const Time now;
  // Stopped, or past its deadline: nothing of ours may keep it from ending.
  const bool winding_down;

  Ledger ledger;
  Budgets budgets;
  // Slot Workloads that hold less than the run now asks for.
  std::set<std::string, std::less<>> outgrown;
  std::vector<Claim> claims;
  PodsByPath by_path;
  // What the claims want of the budgets: pods held back for each, and orders for each reservation.
  std::map<ClaimId, Pods> held_for;
  std::map<ClaimId, std::vector<Order>> orders;
  std::vector<HalfMade> half_made;
  // Places that nobody has stepped into, and whether more are being made.
  std::vector<std::string> free_places;
  bool making_places = false;
  // The turn-taking scopes that have their turn.
  std::set<NodeId> on_turn;
  // Gangs whose scheduler has been told their size in this plan.
  std::set<ClaimId> placing;
  std::optional<bool> held;
  Plan plan;

  [[nodiscard]] bool paused() const { return ledger.pause && !winding_down; }
  [[nodiscard]] const Workload* workload(std::string_view name) const;
  [[nodiscard]] const Workload* workload_of(const Pod& pod) const;
  [[nodiscard]] bool admitted(std::string_view name) const;
  [[nodiscard]] const Pods& group(const std::string& name) const;
  // Whether the pod has started, and all of its group with it.
  [[nodiscard]] bool all_started(const Pod& pod) const;
  [[nodiscard]] std::string name_for(std::string_view purpose) const;

  void add(Action action) { plan.actions.push_back(std::move(action)); }
  // A plan does one thing to a pod: the first that is decided.
  void decide(const Pod& pod, Action action);
  [[nodiscard]] bool is_decided(const Pod& pod) const { return decided_.contains(&pod); }
  void remake(const Pod& pod);
  // Ends a live pod. Its step gets the message if the pod has a node; otherwise it loses nothing by being made again.
  void stop(const Pod& pod, const std::string& message);
  // Fails a waiting pod's step, because it can never start.
  void refuse(const Pod& pod, std::string_view why);

  // Waits that read the same are merged.
  void wait(Wait wait);
  void wait(Wait::Reason reason, const Claim& claim, std::string why, const Pods& pods);
  // Whether `time` has come. If not, the plan is made again then.
  bool reached(Time time);

 private:
  std::unordered_map<std::string_view, const Workload*> by_name_;
  std::unordered_map<std::string_view, const Workload*> by_owner_;
  std::unordered_map<std::string, Pods> groups_;
  std::unordered_set<const Pod*> decided_;
  std::set<std::string> refusals_;
  std::unordered_map<std::string, std::size_t> wait_index_;
};

// Starts the message of a step that Draft::refuse fails.
inline constexpr std::string_view kCannotStart = "Cannot start: ";

template <class Object>
action::Target target(const Object& object) {
  return {object.name, object.uid, object.version};
}

Time oldest(const Pods& pods, Time otherwise);

}  // namespace gangway::planner
