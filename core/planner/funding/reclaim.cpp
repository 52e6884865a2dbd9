#include "core/planner/funding/reclaim.h"

#include <algorithm>

#include "core/claims/expected.h"
#include "core/claims/outlook.h"

namespace gangway::planner {
namespace {

// The steps that have ended show nothing of what is to come if a graph around them can start again.
bool may_repeat(const Run& run, const Budget& budget) {
  for (NodeId id = kRoot; id < run.size(); ++id) {
    if (!run[id].spec || !run[id].spec->repeats || has_ended(run[id].progress)) continue;
    const auto overlaps = [&](NodeId root) { return run.contains(root, id) || run.contains(id, root); };
    if (std::ranges::any_of(budget.covers, overlaps)) return true;
  }
  return false;
}

// What the reservation holds beyond the peak of the steps that are left. nullopt if they need more than it has.
std::optional<ReservationRoom::Amounts> find_surplus(const Outlook& outlook, const ReservationRoom& empty,
                                                     const ReservationRoom& room) {
  const auto has_no_place = [&](const Shape& shape) { return empty.usual_cost(shape) == nullptr; };
  if (std::ranges::any_of(outlook.shapes(), has_no_place)) return std::nullopt;
  ReservationRoom::Amounts surplus = empty.free();
  for (auto& entry : surplus) {
    entry.second -= outlook.peak([&](const Shape& shape) {
      const ReservationRoom::Amounts& cost = *empty.usual_cost(shape);
      return cost.contains(entry.first) ? cost.at(entry.first) : 0;
    });
    if (entry.second < 0) return std::nullopt;
    // A pod that is still stopping is in no outlook.
    entry.second = std::clamp<Amount>(room.free().at(entry.first), 0, entry.second);
  }
  return surplus;
}

}  // namespace

Decision reclaim(const View& view, const Claim& reservation, const Workload& workload, const ReservationRoom& room,
                 std::span<const Step> seen) {
  const Run& run = view.run;
  const auto& budget = std::get<Budget>(reservation.demand);
  const auto has_narrowed = [](const Node& node) { return has_ended(node.progress); };
  const auto is_unrecorded = [&](const Step& step) {
    return step.pod->waiting() && (step.at.node == kRoot || run[step.at.node].instance != step.pod->origin.instance);
  };
  // An author who declares requests knows more than the run shows.
  if (reservation.policy.requests || std::ranges::none_of(run.nodes, has_narrowed) ||
      std::ranges::any_of(seen, is_unrecorded) || !is_foreseen(run, budget.covers) || may_repeat(run, budget))
    return {};
  auto surplus = find_surplus(Outlook(run, budget.covers, seen, view.snapshot.site),
                              ReservationRoom(workload, view.snapshot.queues), room);
  if (!surplus) return {};

  action::Reclaim write{target(workload)};
  bool gives_more = false;
  // Real pods come before what the peak has beyond them, and the largest first.
  for (const AdmittedSet& set : workload.sets) {
    const ReservationRoom::Amounts each = ReservationRoom::held_by(set);
    Amount count = each.empty() ? 0 : set.set.count;
    for (const auto& [pool, amount] : each) count = std::min(count, surplus->at(pool) / amount);
    for (const auto& [pool, amount] : each) surplus->at(pool) -= count * amount;
    gives_more |= count > 0;
    if (set.reclaimed + count > 0) write.pods[set.name] = set.reclaimed + static_cast<int>(count);
  }
  Decision decision;
  if (gives_more) decision += std::move(write);
  return decision;
}

}  // namespace gangway::planner
