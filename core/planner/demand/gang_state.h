// Where a gang's pods are now. core/planner/demand/gang_phase.h says what that amounts to.
#pragma once

#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/planner/demand/demand.h"
#include "core/planner/view.h"

namespace gangway::planner {

// The Kueue pod group of a gang's current round.
struct Group {
  std::string name;
  // Null until Kueue has made it, and under a reservation.
  const Workload* workload = nullptr;
  Pods all;
  Pods waiting;
  Pods running;
  // The pods beyond the core that are stopped with it. They are in none of the above.
  Pods followers;
  // The size that its pods tell Kueue, and how many of them are Pod::present.
  int declared_size = 0;
  int present = 0;
  bool any_ungated = false;

  [[nodiscard]] bool whole() const { return declared_size > 0 && present == declared_size; }
};

// The core of a gang is the members that start together: the first `gang-min`, or else all. The rest follow singly.
struct GangState {
  GangState(const View& view, const Claim& of);

  const Claim& claim;
  Group group;
  // Null unless the gang is elastic and its members have been selected. `membership` then has only those.
  const Selection* selection = nullptr;
  // If it has no live pod, all that follows is empty.
  bool live = false;
  Membership membership;
  bool core_has_run = false;
  // The gang's gated pods, and those of them that are in the core.
  std::vector<Step> waiting;
  std::vector<Step> core_waiting;
  // The gang's pods beyond the core, gated or not.
  std::vector<Step> rest;
  // The gang's gated pods that were not selected. They are in none of the above.
  std::vector<Step> skipped;

  [[nodiscard]] std::span<const Member> core() const;
  [[nodiscard]] Unit unit_of(const Step& step) const;
  [[nodiscard]] int count_in_core(Member::State state) const;
  // The membership is whole, and describes the pods that wait now.
  [[nodiscard]] bool settled() const { return membership.complete && membership.current; }
  [[nodiscard]] bool must_select() const { return claim.policy.is_elastic() && selection == nullptr && !core_has_run; }
  // nullopt for a pod that the membership does not have yet.
  [[nodiscard]] std::optional<Rank> rank_of(const Pod& pod) const;
  // The gated pods of the core that have not joined the group.
  [[nodiscard]] std::vector<Step> newcomers() const;

 private:
  [[nodiscard]] bool is_beyond_core(const Pod& pod) const;
  [[nodiscard]] bool runs_on_without_whole_group() const;

  // Returns the pods of the members that it drops.
  std::set<const Pod*> keep_selected();

  std::size_t core_size_ = SIZE_MAX;
  // Members that return are queued singly, as followers of the group.
  bool returns_singly_ = false;
  std::unordered_map<const Pod*, int> ranks_;
};

}  // namespace gangway::planner
