#include <fmt/core.h>

#include <algorithm>

#include "planner/gang_group.h"
#include "planner/passes.h"

namespace gangway::planner {
namespace {

using Reason = Wait::Reason;
using State = Seat::State;

class GangPlanner {
 public:
  GangPlanner(Draft& draft, const Claim& claim) : draft_(draft), claim_(claim), group_(draft, claim) {}

  void plan() {
    if (draft_.run.ended || retire_if_due(draft_, claim_, group_)) return;
    if (std::ranges::none_of(steps_of(claim_), [](const Step& step) { return step.pod->live(); })) return;
    if (group_.workload != nullptr) protect(draft_, claim_.policy, *group_.workload);
    take_stock();
    if (is_stranded()) {
      return retire(draft_, claim_, group_,
                    stop_message({Cause::kPreempted, "its gang has lost a member"}, claim_.policy));
    }
    if (const auto why = why_hopeless(); !why.empty()) {
      for (const Step& step : head_started_ ? head_ : waiting_) draft_.refuse(*step.pod, why);
    } else if (remake_strays()) {
      return;
    } else if (!head_.empty()) {
      plan_head();
    }
    plan_rest();
  }

 private:
  [[nodiscard]] bool settled() const { return roster_.complete && roster_.current; }
  [[nodiscard]] int count(State state) const {
    return static_cast<int>(std::ranges::count(seats_, state, &Seat::state));
  }
  [[nodiscard]] Rank rank_of(const Pod& pod) const { return {ranks_.at(&pod), static_cast<int>(roster_.seats.size())}; }

  static Pods pods_of(const std::vector<Step>& steps) {
    Pods pods;
    for (const Step& step : steps) pods.push_back(step.pod);
    return pods;
  }

  // With `gang-min`, the head starts together and the rest follow singly. Otherwise the head is all.
  void take_stock() {
    roster_ = take_roster(draft_.run, claim_, draft_.by_path, draft_.snapshot.site);
    const auto& all = roster_.seats;
    seats_ = std::span(all).first(std::min<std::size_t>(all.size(), claim_.policy.gang_min.value_or(INT32_MAX)));
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank].pod != nullptr) ranks_.emplace(all[rank].pod, rank);
    }
    head_started_ = group_.started || count(State::kRunning) + count(State::kDone) > 0;
    GangState state{claim_.title, claim_.policy.queue};
    for (const Step& step : steps_of(claim_)) {
      const Pod& pod = *step.pod;
      state.running += pod.running() ? 1 : 0;
      const bool follows = pod.bound || pod.payment
                               ? pod.group != group_.name && claim_.policy.gang_min && pod.group_size <= 1
                               : settled() && ranks_.contains(&pod) && ranks_[&pod] >= std::ssize(seats_);
      if (pod.waiting()) waiting_.push_back(step);
      if (follows) {
        rest_.push_back(step);
      } else if (pod.waiting()) {
        head_.push_back(step);
      }
    }
    state.waiting = static_cast<int>(waiting_.size());
    state.done = static_cast<int>(std::ranges::count(all, State::kDone, &Seat::state));
    if (roster_.complete) state.size = claim_.policy.gang_size.value_or(all.size());
    draft_.plan.gangs.push_back(std::move(state));
  }

  // A gang scheduler binds all or none, so it would wait for ever for a member that ended before any was bound.
  [[nodiscard]] bool is_stranded() const {
    const auto is_first = [](const Pod* pod) { return pod->origin.first_attempt; };
    return claim_.policy.placement != Placement::kNone && roster_.current && count(State::kDone) == 0 &&
           count(State::kLost) + count(State::kExcused) > 0 && std::ranges::any_of(group_.running, is_first) &&
           std::ranges::none_of(group_.all, &Pod::on_node);
  }

  [[nodiscard]] std::string why_hopeless() const {
    if (!roster_.current || waiting_.empty()) return "";
    if (!roster_.problem.empty()) return fmt::format("{}: {}", claim_.title, roster_.problem);
    // Retries may go on without a member whose failure is tolerated. A first start needs everyone.
    const bool first_start =
        std::ranges::any_of(head_, [](const Step& step) { return step.pod->origin.first_attempt; });
    for (const Seat& seat : seats_) {
      if (seat.state != State::kLost && (seat.state != State::kExcused || !first_start)) continue;
      const Node& node = draft_.run[seat.node];
      if (node.message.starts_with(kCannotStart)) return node.message;
      return fmt::format("{} has lost a member that will not return: {}", claim_.title,
                         node.message.empty() ? node.name + " failed" : node.message);
    }
    std::set<std::string_view> roles;
    for (const Step& step : head_) roles.insert(step.pod->role);
    const std::size_t most = draft_.snapshot.queues.most_pod_sets.value_or(kPodSetsInNewestKueue);
    if (claim_.paid_by || !settled() || roles.size() <= most) return "";
    return fmt::format(
        "{} has more than {} different pod shapes, which is all that Kueue takes; give its members the same requests",
        claim_.title, most);
  }

  // Neither a pod's group nor its gang scheduler can be changed, so a pod with the wrong one is made again.
  bool remake_strays() {
    const Placement placement = claim_.policy.placement;
    const bool can_place = draft_.snapshot.queues.schedulers.contains(placement);
    if (placement != Placement::kNone && !can_place && !waiting_.empty()) {
      draft_.wait(Reason::kBlocked, claim_,
                  fmt::format("placement is {}, and this cluster does not serve its API", placement_name(placement)),
                  pods_of(waiting_));
      return true;
    }
    bool any = false;
    for (const Step& step : head_) {
      if (!step.pod->bound || step.pod->group == group_.name) continue;
      // With a record in the ledger, the webhook leaves the next pod to us.
      draft_.ledger.gangs.try_emplace(claim_.id, GangRecord{.group = group_.name});
      draft_.remake(*step.pod);
      any = true;
    }
    for (const Step& step : waiting_) {
      if (!can_place || !step.pod->placement_group.empty()) continue;
      draft_.remake(*step.pod);
      any = true;
    }
    return any;
  }

  void plan_head() {
    std::vector<Step> unbound;
    std::ranges::copy_if(head_, std::back_inserter(unbound), [](const Step& step) { return !step.pod->bound; });
    if (settled() && !group_.started && !group_.waiting.empty() && has_wrong_count()) {
      return retire(draft_, claim_, group_,
                    stop_message({Cause::kPreempted, "its gang has changed size"}, claim_.policy));
    }
    if (group_.whole() && !group_.waiting.empty()) return plan_admission();
    if (holds_back(draft_, claim_, pods_of(head_))) return;

    if (!roster_.current) {
      draft_.wait(Reason::kEngine, claim_, "its engine has not recorded its members yet", pods_of(head_));
    } else if (!roster_.complete && count(State::kComing) == 0) {
      draft_.wait(Reason::kSizeUnknown, claim_,
                  fmt::format("its size cannot be read from the run; set {}", key_name(Key::kGangSize)),
                  pods_of(head_));
    } else if (!roster_.complete || count(State::kComing) > 0 || !can_enter(unbound)) {
      wait_for_members();
    } else if (const auto record = draft_.ledger.gangs.find(claim_.id); record != draft_.ledger.gangs.end() &&
                                                                        record->second.not_before &&
                                                                        !draft_.reached(*record->second.not_before)) {
      draft_.wait(Reason::kBackoff, claim_,
                  "did not start in time; queues again at " + format_time(*record->second.not_before), pods_of(head_));
    } else {
      enter(unbound);
    }
  }

  [[nodiscard]] bool has_wrong_count() const {
    const int expected = count(State::kWaiting) + count(State::kComing);
    return expected > group_.count || (expected < group_.count && count(State::kComing) == 0);
  }

  void plan_admission() {
    if (group_.workload != nullptr && group_.workload->admitted()) {
      return lift(draft_, claim_, group_.waiting, static_cast<int>(group_.waiting.size() + group_.running.size()));
    }
    Wait wait{Reason::kQuota,
              claim_.title,
              "",
              claim_.policy.queue,
              oldest(group_.waiting, draft_.now),
              static_cast<int>(group_.waiting.size())};
    for (const Pod* pod : group_.waiting) add(wait.need, pod->shape.requests);
    wait_in_queue(draft_, std::move(wait), claim_.policy, group_.workload);
  }

  void wait_for_members() {
    draft_.wait(
        Reason::kMembers, claim_,
        head_started_ ? "waiting for its other members to end or return" : "waiting for the rest of its members",
        pods_of(head_));
    HalfMade half{&claim_, waiting_};
    for (const Seat& seat : seats_) {
      if (seat.state == State::kComing) half.missing.push_back(seat.node);
    }
    if (!half.missing.empty() && count(State::kRunning) == 0) draft_.half_made.push_back(std::move(half));
  }

  // Whether these pods make the current group whole, in the shapes that it was admitted with.
  [[nodiscard]] bool can_enter(const std::vector<Step>& unbound) const {
    if (unbound.empty() || !std::ranges::all_of(unbound, [&](const Step& step) { return ranks_.contains(step.pod); }))
      return false;
    if (count(State::kRunning) > std::ssize(group_.running)) return false;
    if (claim_.paid_by || group_.all.empty()) return true;
    // Kueue counts a pod that is still stopping, and would delete a newcomer as one too many.
    const bool crowded =
        std::ranges::any_of(group_.all, [](const Pod* pod) { return !pod->live() && pod->occupying(); });
    if (crowded || group_.present + std::ssize(unbound) != group_.count) return false;
    if (!group_.started) return true;
    if (group_.workload == nullptr || !group_.workload->admitted()) return false;

    // A new shape would have Kueue stop the whole group. Such a retry starts a new one when the others have ended.
    std::map<std::string_view, int> room;
    for (const AdmittedSet& set : group_.workload->sets) room[set.name] = set.set.count;
    for (const Pod* pod : group_.all) room[pod->role] -= pod->present() ? 1 : 0;
    return std::ranges::all_of(unbound, [&](const Step& step) { return --room[step.pod->role] >= 0; });
  }

  void enter(const std::vector<Step>& unbound) {
    if (claim_.paid_by) {
      Order order{&claim_, {.steps = unbound}, {}, group_.name, static_cast<int>(group_.running.size())};
      for (const Step& step : unbound) order.ranks.emplace_back(rank_of(*step.pod));
      draft_.orders[*claim_.paid_by].push_back(std::move(order));
      return;
    }
    Binding binding = binding_for(claim_.policy);
    binding.group = group_.name;
    binding.count = group_.all.empty() ? static_cast<int>(unbound.size()) : group_.count;
    if (group_.all.empty() && group_.workload == nullptr) {
      const auto kept = take_place(draft_, claim_);
      if (!kept) return;
      if (!kept->empty()) binding.group = draft_.ledger.gangs[claim_.id].group = *kept;
    }
    for (const Step& step : unbound) {
      binding.rank = rank_of(*step.pod);
      draft_.decide(*step.pod, action::Bind{target(*step.pod), binding});
    }
  }

  void plan_rest() {
    // A gang scheduler is told of the rest only when it has placed the head.
    const bool placing =
        claim_.policy.placement != Placement::kNone && !std::ranges::all_of(group_.running, &Pod::on_node);
    const bool may_follow = head_started_ && (head_.empty() || !head_.front().pod->origin.first_attempt) && !placing;
    for (const Step& step : rest_) {
      if (step.pod->bound || !step.pod->waiting()) {
        plan_single(draft_, claim_, step, std::nullopt);
      } else if (may_follow) {
        plan_single(draft_, claim_, step, rank_of(*step.pod));
      } else if (!draft_.is_decided(*step.pod)) {
        draft_.wait(Reason::kMembers, claim_,
                    fmt::format("the rest follow once its first {} have started", seats_.size()), {step.pod});
      }
    }
  }

  Draft& draft_;
  const Claim& claim_;
  const Group group_;
  Roster roster_;
  // The head's.
  std::span<const Seat> seats_;
  std::unordered_map<const Pod*, int> ranks_;
  bool head_started_ = false;
  // The waiting members, and those of them that are in the head.
  std::vector<Step> waiting_;
  std::vector<Step> head_;
  std::vector<Step> rest_;
};

}  // namespace

void plan_gang(Draft& draft, const Claim& claim) { GangPlanner(draft, claim).plan(); }

}  // namespace gangway::planner
