#include "core/planner/demand/gang_state.h"

#include <algorithm>
#include <iterator>

namespace gangway::planner {
namespace {

Group current_group(const View& view, const Claim& claim) {
  const auto record = view.run.ledger.gangs.find(claim.id);
  Group group{.name = record == view.run.ledger.gangs.end() ? claim.id : record->second.group};
  group.workload = view.workload(group.name);
  group.all = view.group(group.name);
  group.followers = view.followers(group.name);
  for (const Pod* pod : group.all) {
    group.any_ungated |= pod->on_node || pod->running();
    group.declared_size = std::max(group.declared_size, pod->group_size);
    if (is_abandoned(view.run, *pod)) continue;
    if (pod->waiting()) group.waiting.push_back(pod);
    if (pod->running()) group.running.push_back(pod);
    group.present += pod->present() ? 1 : 0;
  }
  return group;
}

}  // namespace

GangState::GangState(const View& view, const Claim& of)
    : claim(of),
      group(current_group(view, of)),
      live(std::ranges::any_of(steps_of(of), [](const Step& step) { return step.pod->live(); })) {
  if (!live) return;
  membership = find_membership(view.run, claim, view.by_path, view.snapshot.site);
  if (claim.policy.gang_min) core_size_ = static_cast<std::size_t>(*claim.policy.gang_min);
  std::set<const Pod*> dropped;
  if (const auto record = view.run.ledger.gangs.find(claim.id);
      record != view.run.ledger.gangs.end() && record->second.selection && claim.policy.is_elastic()) {
    selection = &*record->second.selection;
    dropped = keep_selected();
    // In every round but the one that selected them, they are all one pod group.
    if (selection->round != record->second.round || group.declared_size != claim.policy.gang_min) core_size_ = SIZE_MAX;
  }
  for (int rank = 0; const Member& member : membership.members) {
    if (member.pod != nullptr) ranks_.emplace(member.pod, rank);
    ++rank;
  }
  returns_singly_ = runs_on_without_whole_group();
  core_has_run = group.any_ungated || returns_singly_ ||
                 count_in_core(Member::State::kRunning) + count_in_core(Member::State::kDone) > 0;
  for (const Step& step : steps_of(claim)) {
    if (dropped.contains(step.pod)) {
      if (step.pod->waiting()) skipped.push_back(step);
      continue;
    }
    if (step.pod->waiting()) waiting.push_back(step);
    if (is_beyond_core(*step.pod)) {
      rest.push_back(step);
    } else if (step.pod->waiting()) {
      core_waiting.push_back(step);
    }
  }
}

std::span<const Member> GangState::core() const {
  const auto& all = membership.members;
  return std::span(all).first(std::min(all.size(), core_size_));
}

Unit GangState::unit_of(const Step& step) const {
  const bool stops_with_core = claim.policy.stop_on_member_failure || claim.policy.is_elastic();
  const auto rank = rank_of(*step.pod);
  const bool stands_in_for_core = rank && rank->index < std::ssize(core());
  return {step, rank, (stops_with_core || stands_in_for_core) && is_beyond_core(*step.pod) ? group.name : ""};
}

int GangState::count_in_core(Member::State state) const {
  return static_cast<int>(std::ranges::count(core(), state, &Member::state));
}

std::optional<Rank> GangState::rank_of(const Pod& pod) const {
  const auto found = ranks_.find(&pod);
  if (found == ranks_.end()) return std::nullopt;
  return Rank{found->second, static_cast<int>(membership.members.size())};
}

std::vector<Step> GangState::newcomers() const {
  std::vector<Step> found;
  std::ranges::copy_if(core_waiting, std::back_inserter(found), [](const Step& step) { return !step.pod->enqueued; });
  return found;
}

std::set<const Pod*> GangState::keep_selected() {
  std::set<const Pod*> dropped;
  std::vector<Member> kept;
  for (int position = 0; const Member& member : membership.members) {
    if (selection->members.contains(position++)) {
      kept.push_back(member);
    } else {
      dropped.insert(member.pod);
    }
  }
  membership.members = std::move(kept);
  return dropped;
}

// A pod that is enqueued or paid for is beyond the core if it was queued singly. For any other, its rank decides.
bool GangState::is_beyond_core(const Pod& pod) const {
  if (pod.enqueued || pod.payment)
    return (claim.policy.gang_min || !pod.round.empty()) && pod.group != group.name && pod.group_size <= 1;
  const auto rank = rank_of(pod);
  return settled() && rank && (returns_singly_ || rank->index >= std::ssize(core()));
}

// Kueue takes no member back into a group that has ended, or from which a pod that succeeded has been drained. A new
// round would stop the members that still run.
bool GangState::runs_on_without_whole_group() const {
  if (claim.paid_by || !settled() || !group.waiting.empty()) return false;
  if (group.running.empty()) return std::ranges::any_of(group.followers, &Pod::running);
  const auto absent = std::ranges::count_if(core(), [&](const Member& member) {
    return member.state != Member::State::kDone && (member.pod == nullptr || member.pod->group != group.name);
  });
  return group.present + absent < group.declared_size;
}

}  // namespace gangway::planner
