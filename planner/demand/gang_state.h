// Where a gang's pods are now. planner/demand/gang_phase.h says what that amounts to.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "planner/view.h"

namespace gangway::planner {

// The Kueue pod group of a gang's current round.
struct Group {
  std::string name;
  // Null until Kueue has made it, and under a reservation.
  const Workload* workload = nullptr;
  Pods all;
  Pods waiting;
  Pods running;
  // The size that its pods tell Kueue, and how many of them are Pod::present.
  int count = 0;
  int present = 0;
  // Some member has been ungated.
  bool started = false;

  [[nodiscard]] bool whole() const { return count > 0 && present == count; }
};

// The core of a gang is the members that start together: the first `gang-min`, or else all. The rest follow singly.
struct GangState {
  GangState(const View& view, const Claim& of);

  const Claim& claim;
  Group group;
  // If it has no live pod, all that follows is empty.
  bool live = false;
  Membership membership;
  // Some of the core runs or has run.
  bool started = false;
  // Its gated pods, and those of them that are in the core.
  std::vector<Step> waiting;
  std::vector<Step> core_waiting;
  // Its pods beyond the core, gated or not.
  std::vector<Step> rest;

  [[nodiscard]] std::span<const Member> core() const;
  // How many of the core are in that state.
  [[nodiscard]] int count(Member::State state) const;
  // The membership is whole, and describes the pods that wait now.
  [[nodiscard]] bool settled() const { return membership.complete && membership.current; }
  // Nothing for a pod that the membership does not have yet.
  [[nodiscard]] std::optional<Rank> rank_of(const Pod& pod) const;
  // The gated pods of the core that have not joined the group.
  [[nodiscard]] std::vector<Step> newcomers() const;

 private:
  [[nodiscard]] bool is_beyond_core(const Pod& pod) const;

  std::unordered_map<const Pod*, int> ranks_;
};

}  // namespace gangway::planner
