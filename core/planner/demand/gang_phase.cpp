#include "core/planner/demand/gang_phase.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/planner/demand/elastic.h"
#include "core/planner/fallback.h"

namespace gangway::planner {
namespace {

using State = Member::State;

// For so long, a member that seems to be left out may only be missing from the engine's cache and from ours.
constexpr Duration kLongestCacheLag = std::chrono::minutes(1);

// A gang scheduler schedules all or none, so it would wait for ever for a member that ended before any had a node.
bool is_stranded(const GangState& gang) {
  const auto is_first_attempt = [](const Pod* pod) { return pod->origin.first_attempt; };
  return gang.claim.policy.placement != Placement::kNone && gang.membership.current &&
         gang.count_in_core(State::kDone) == 0 &&
         gang.count_in_core(State::kLost) + gang.count_in_core(State::kTolerated) > 0 &&
         std::ranges::any_of(gang.group.running, is_first_attempt) &&
         std::ranges::none_of(gang.group.all, &Pod::on_node);
}

// A member that its engine has wanted, and says that it has left out. Null if there is none.
const Node* find_left_out(const View& view, const GangState& gang) {
  for (const Member& member : gang.core()) {
    const Node& node = view.run[member.node];
    const bool is_unmade = member.state == State::kComing && node.progress == Progress::kNotStarted;
    if (is_unmade && node.wanted && !node.message.empty()) return &node;
  }
  return nullptr;
}

// Empty if the gang can still start.
std::string why_it_cannot_start(const View& view, const GangState& gang) {
  const Claim& claim = gang.claim;
  if (!gang.membership.current || gang.waiting.empty()) return "";
  if (!gang.membership.problem.empty()) return fmt::format("{}: {}", claim.title, gang.membership.problem);
  // Retries may go on without a member whose failure is tolerated. A first start needs everyone.
  const bool first_start =
      std::ranges::any_of(gang.core_waiting, [](const Step& step) { return step.pod->origin.first_attempt; });
  for (const Member& member : claim.policy.stop_on_member_failure ? std::span(gang.membership.members) : gang.core()) {
    if (member.state != State::kLost && (member.state != State::kTolerated || !first_start)) continue;
    const Node& node = view.run[member.node];
    if (const auto refusal = read_refusal(node.message)) return std::string(*refusal);
    return fmt::format("{} has lost a member that will not return: {}", claim.title,
                       node.message.empty() ? node.name + " failed" : node.message);
  }
  if (const auto deadline = deadline_to_form(view, gang); deadline && view.now >= *deadline)
    return fmt::format("{} cannot become whole: {}", claim.title, find_left_out(view, gang)->message);
  std::set<std::string_view> shapes;
  for (const Step& step : gang.core_waiting) shapes.insert(step.pod->role);
  const std::size_t most = view.snapshot.queues.most_pod_sets.value_or(kPodSetsInNewestKueue);
  if (claim.paid_by || !gang.settled() || shapes.size() <= most) return "";
  return fmt::format(
      "{} has more than {} different pod shapes, which is all that Kueue takes; give its members the same requests",
      claim.title, most);
}

Pods find_strays(const GangState& gang) {
  Pods strays;
  for (const auto& [pod, at] : gang.core_waiting) {
    if (pod->enqueued && pod->group != gang.group.name) strays.push_back(pod);
  }
  for (const auto& [pod, at] : gang.waiting) {
    if (gang.claim.policy.placement != Placement::kNone && pod->traits->scheduler_group.empty()) strays.push_back(pod);
  }
  return strays;
}

// The webhook enqueues members with the size that the spec promises. The real one can differ.
bool has_wrong_count(const GangState& gang) {
  if (!gang.settled() || gang.group.any_ungated || gang.group.waiting.empty()) return false;
  const int coming = gang.count_in_core(State::kComing);
  const int expected = gang.count_in_core(State::kWaiting) + coming;
  return expected > gang.group.declared_size || (expected < gang.group.declared_size && coming == 0);
}

// Whether the newcomers make the current group whole, in the shapes that it was admitted with.
bool newcomers_complete_group(const GangState& gang) {
  const Group& group = gang.group;
  const std::vector<Step> newcomers = gang.newcomers();
  const auto has_rank = [&](const Step& step) { return gang.rank_of(*step.pod).has_value(); };
  if (newcomers.empty() || !std::ranges::all_of(newcomers, has_rank)) return false;
  // Members of an earlier round are still to be stopped.
  if (gang.count_in_core(State::kRunning) > std::ssize(group.running)) return false;
  if (gang.claim.paid_by || group.all.empty()) return true;
  // Kueue counts a pod that is still stopping, and would delete a newcomer as one too many.
  const bool crowded = std::ranges::any_of(group.all, [](const Pod* pod) { return !pod->live() && pod->occupying(); });
  if (crowded || group.present + std::ssize(newcomers) != group.declared_size) return false;
  if (!group.any_ungated) return true;
  if (group.workload == nullptr || !group.workload->admitted()) return false;

  // A new shape would have Kueue stop the whole group. Such a retry starts a new round when the others have ended.
  std::map<std::string_view, int> room;
  for (const AdmittedSet& set : group.workload->sets) room[set.name] = set.set.count + set.reclaimed;
  for (const Pod* pod : group.all) room[pod->role] -= pod->present() ? 1 : 0;
  return std::ranges::all_of(newcomers, [&](const Step& step) { return --room[step.pod->role] >= 0; });
}

// nullopt once the gang is whole.
std::optional<Why> what_it_lacks(const GangState& gang) {
  const bool more_are_coming = gang.count_in_core(State::kComing) > 0;
  if (!gang.membership.current) return wait::MembersNotRecorded();
  if (!gang.membership.complete && !more_are_coming) return wait::SizeUnknown();
  if (more_are_coming || !newcomers_complete_group(gang)) return wait::ForMembers{gang.core_has_run};
  return std::nullopt;
}

std::optional<Time> end_of_backoff(const View& view, const GangState& gang) {
  const auto record = view.run.ledger.gangs.find(gang.claim.id);
  if (record == view.run.ledger.gangs.end() || record->second.not_before <= view.now) return std::nullopt;
  // The delay is for the flavor that has failed, and the gang is going to another.
  const Fallback fallback = fallback_of(view, gang.claim, pods_of(gang.core_waiting), "");
  if (!fallback.flavors.empty() && record->second.false_starts <= fallback.attempts) return std::nullopt;
  return record->second.not_before;
}

}  // namespace

std::optional<Time> deadline_to_form(const View& view, const GangState& gang) {
  const Node* left_out = find_left_out(view, gang);
  if (left_out == nullptr) return std::nullopt;
  return left_out->wanted.value_or(view.now) + kLongestCacheLag;
}

// The first line that fits decides.
GangPhase phase_of(const View& view, const Obstacles& obstacles, const GangState& gang) {
  const Group& group = gang.group;
  const Placement placement = gang.claim.policy.placement;
  const bool lacks_scheduler = placement != Placement::kNone && !view.snapshot.queues.schedulers.contains(placement);

  if (view.run.ended) return phase::Ended();
  if (auto cause = find_cause_to_rebuild(view, obstacles, gang)) return phase::Rebuilding{std::move(*cause)};
  if (!gang.live) return phase::Ended();
  if (is_stranded(gang)) return phase::Rebuilding{regroup("its gang has lost a member")};
  if (auto why = why_it_cannot_start(view, gang); !why.empty()) return phase::Failed{std::move(why)};
  if (lacks_scheduler && !gang.waiting.empty()) return phase::Blocked();
  if (Pods strays = find_strays(gang); !strays.empty()) return phase::Recreating{std::move(strays)};
  if (gang.core_waiting.empty()) return phase::Running();
  if (has_wrong_count(gang)) return phase::Rebuilding{regroup("its gang has changed size")};
  if (has_lost_selected_member(view, gang)) return phase::Rebuilding{regroup("its gang has lost a member's quota")};
  if (group.whole() && !group.waiting.empty()) {
    if (group.workload == nullptr || !group.workload->admitted()) return phase::Queued();
    return gang.must_select() ? GangPhase(phase::Selecting()) : phase::Admitted();
  }
  if (auto obstacle = obstacles.on(gang.claim)) return phase::Obstructed{std::move(*obstacle)};
  if (auto why = what_it_lacks(gang)) return phase::Forming{std::move(*why)};
  if (const auto until = end_of_backoff(view, gang)) return phase::Backoff{*until};
  return phase::Ready();
}

}  // namespace gangway::planner
