#include "core/planner/demand/elastic.h"

#include <algorithm>

namespace gangway::planner {
namespace {

// The members are selected once none has been made, queued or admitted for this long.
constexpr Duration kPatience = std::chrono::seconds(5);

bool is_admitted(const View& view, const Pod& pod) {
  const Workload* workload = pod.waiting() && pod.enqueued ? view.workload_of(pod) : nullptr;
  return workload != nullptr && workload->admitted();
}

}  // namespace

std::optional<Time> selection_deadline(const View& view, const GangState& gang) {
  if (!gang.settled()) return std::nullopt;
  Time last_progress;
  bool all_are_in = std::ranges::count(gang.membership.members, Member::State::kComing, &Member::state) == 0;
  for (const auto& [pod, at] : gang.waiting) {
    last_progress = std::max(last_progress, pod->created);
    if (gang.claim.paid_by) continue;
    all_are_in &= is_admitted(view, *pod);
    const Workload* workload = pod->enqueued ? view.workload_of(*pod) : nullptr;
    if (workload == nullptr) continue;
    const bool awaits_checks = workload->reserved && !workload->admitted_at;
    if (workload->preempting || awaits_checks || view.snapshot.awaiting_victims.contains(workload->uid))
      return std::nullopt;
    last_progress = std::max(last_progress, workload->admitted_at.value_or(workload->created));
  }
  return all_are_in ? Time() : last_progress + kPatience;
}

std::vector<Unit> admitted_members(const View& view, const GangState& gang) {
  std::vector<Unit> units;
  for (const Step& step : gang.waiting) {
    if (is_admitted(view, *step.pod)) units.push_back(gang.unit_of(step));
  }
  return units;
}

Decision select_members(const View& view, const Claim& claim, std::span<const Unit> selected) {
  GangRecord record = view.run.ledger.record_of(claim.id);
  Selection& selection = record.selection.emplace(Selection{.round = record.round});
  for (const Unit& unit : selected) {
    if (unit.rank) selection.members.insert(unit.rank->index);
  }
  Decision decision;
  decision.ledger.gangs.emplace(claim.id, std::move(record));
  return decision;
}

bool has_lost_selected_member(const View& view, const GangState& gang) {
  if (gang.selection == nullptr || gang.core_has_run || !gang.settled()) return false;
  return std::ranges::any_of(std::span(gang.membership.members).subspan(gang.core().size()), [&](const Member& member) {
    return member.pod == nullptr || (member.pod->gated && !is_admitted(view, *member.pod));
  });
}

}  // namespace gangway::planner
