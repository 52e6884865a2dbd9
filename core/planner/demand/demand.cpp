#include "core/planner/demand/demand.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/planner/demand/gang.h"
#include "core/planner/demand/step.h"
#include "core/planner/pause.h"
#include "core/planner/rendezvous.h"

namespace gangway::planner {
namespace {

Demand demand_of(const View& view, const Obstacles& obstacles, const Claim& claim) {
  if (claim.policy.problem)
    return {refuse(steps_of(claim), fmt::format("{}: {}", claim.title, claim.policy.problem->text()))};
  if (const auto* exempt = std::get_if<Exempt>(&claim.demand)) return demand_of_exempt(view, obstacles, claim, *exempt);
  if (const auto* undecided = std::get_if<Undecided>(&claim.demand)) {
    Demand demand;
    if (const Pod* pod = undecided->step.pod; pod->waiting())
      demand.decision += wait_of(view, claim, wait::StepNotRecorded{undecided->missing}, {pod});
    return demand;
  }
  if (Decision unfit = turn_away_pods_that_cannot_meet(view, claim); !unfit.actions.empty()) return {std::move(unfit)};
  if (std::get<Members>(claim.demand).gang != Gang::kNone) return demand_of_gang(view, obstacles, claim);
  return demand_of_step(view, obstacles, claim, {steps_of(claim).front()});
}

}  // namespace

Pods Ask::pods() const {
  Pods all;
  all.reserve(units.size());
  for (const Unit& unit : units) all.push_back(unit.step.pod);
  return all;
}

Demand& Demand::operator+=(Demand later) {
  decision += std::move(later.decision);
  std::ranges::move(later.asks, std::back_inserter(asks));
  for (const auto& [budget, pods] : later.behind_budget)
    std::ranges::copy(pods, std::back_inserter(behind_budget[budget]));
  std::ranges::move(later.half_made, std::back_inserter(half_made));
  std::ranges::move(later.gangs, std::back_inserter(gangs));
  return *this;
}

Demand find_demand(const View& view, const Obstacles& obstacles) {
  Demand all;
  for (const Claim& claim : view.claims) all += demand_of(view, obstacles, claim);
  return all;
}

Demand obstructed(const View& view, const Claim& claim, const Obstacle& obstacle, const Pods& pods) {
  Demand demand;
  if (const auto* pause = std::get_if<Pause>(&obstacle)) {
    demand.decision += wait_for_resume(*pause, static_cast<int>(pods.size()));
    demand.decision.waits.back().speaker = speaker_of(pods);
  } else if (const auto* behind = std::get_if<BehindBudget>(&obstacle)) {
    demand.behind_budget[behind->budget] = pods;
  } else {
    demand.decision += wait_of(view, claim, std::get<Why>(obstacle), pods);
  }
  return demand;
}

}  // namespace gangway::planner
