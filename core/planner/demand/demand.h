// What the run's pods ask for. This stage knows steps and gangs; planner/funding decides what pays for them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/planner/decision.h"
#include "core/planner/demand/obstacles.h"
#include "core/waits/run_status.h"

namespace gangway::planner {

// The pods are to be enqueued, and Kueue will make their Workload.
struct ToEnqueue {
  // The pod group to join, and its size. Empty for a step on its own.
  std::string group;
  int count = 0;
};

// The pods are enqueued already.
struct AlreadyEnqueued {
  // Null until Kueue has made it.
  const Workload* workload = nullptr;
};

// The pods never meet Kueue, and start when the reservation has room for them.
struct ReservationFunding {
  ClaimId reservation;
  // A gang's name for this round. Empty for a step on its own.
  std::string group;
};

using Funding = std::variant<ToEnqueue, AlreadyEnqueued, ReservationFunding, Exemption>;

struct Unit {
  Step step;
  std::optional<Rank> rank;
  // As Pod::round.
  std::string round;
};

// Gated pods that are ready to start together, and lack only quota.
struct Ask {
  const Claim* claim = nullptr;
  std::vector<Unit> units;
  Funding funding;
  // How many members of the same gang run already.
  int running = 0;
  // For an elastic gang under a reservation whose members are yet to be selected: those beyond its core.
  std::optional<std::vector<Unit>> candidates;

  [[nodiscard]] Pods pods() const;
};

// A gang whose members wait for others that the engine has yet to make.
struct HalfMade {
  const Claim* claim = nullptr;
  std::vector<Step> waiting;
  std::vector<NodeId> missing;
};

struct Demand {
  Decision decision;
  // In the order of their claims.
  std::vector<Ask> asks;
  // By slot: the pods that may not ask until it is admitted.
  std::map<ClaimId, Pods> behind_budget;
  std::vector<HalfMade> half_made;
  std::vector<GangStatus> gangs;

  Demand& operator+=(Demand later);
};

Demand find_demand(const View& view, const Obstacles& obstacles);

// The demand of pods that may not ask yet.
Demand obstructed(const View& view, const Claim& claim, const Obstacle& obstacle, const Pods& pods);

}  // namespace gangway::planner
