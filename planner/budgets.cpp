#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "model/peak.h"
#include "planner/passes.h"

namespace gangway::planner {
namespace {

using Reason = Wait::Reason;

// Three of Argo's passes.
constexpr Duration kTimeToBegin = std::chrono::seconds(30);

struct Member {
  const Step* step;
  const Claim* claim;
};

class BudgetPlanner {
 public:
  explicit BudgetPlanner(Draft& draft) : draft_(draft), run_(draft.run) {
    for (const Claim& claim : draft.budgets.claims) by_id_.emplace(claim.id, &claim);
    for (const Claim& claim : draft.claims) {
      for (const Step& step : steps_of(claim)) {
        if (step.pod->ended()) continue;
        for (auto id = claim.paid_by ? claim.paid_by : claim.after; id; id = by_id_.at(*id)->after)
          members_[*id].push_back({&step, &claim});
      }
    }
  }

  void plan() {
    plan_waiting_nodes();
    // From the last to the first, since to want a budget is to want those that come before it.
    for (const Claim& claim : std::views::reverse(draft_.budgets.claims)) {
      if (!is_wanted(claim)) continue;
      wanted_.insert(claim.id);
      if (claim.after) needed_first_.insert(*claim.after);
    }
    for (const Claim& claim : draft_.budgets.claims) plan_budget(claim);
    for (const Workload* workload : draft_.snapshot.workloads) {
      const bool is_budget = workload->role == Workload::Role::kSlots || workload->role == Workload::Role::kReservation;
      if (is_budget && !by_id_.contains(workload->name)) drop_leftover(*workload);
    }
    plan_hold();
  }

 private:
  static const Budget& budget_of(const Claim& claim) { return std::get<Budget>(claim.demand); }
  [[nodiscard]] bool held_by_us() const { return run_.hold == Hold::kOurs || run_.hold == Hold::kBypassed; }

  bool any_member(const Claim& claim, bool (Pod::*holds)() const) {
    return std::ranges::any_of(members_[claim.id], [&](const Member& member) { return (member.step->pod->*holds)(); });
  }

  // A waiting node that asks for compute is resumed once that is reserved, whichever scope holds it.
  void plan_waiting_nodes() {
    for (const auto& [id, policy] : draft_.budgets.policies) {
      const int index = draft_.budgets.covers[static_cast<std::size_t>(id)].reservation;
      if (run_[id].kind != Node::Kind::kWait || run_[id].progress != Progress::kRunning || !policy.reserves() ||
          index < 0)
        continue;
      const ClaimId& reservation = draft_.budgets.claims[static_cast<std::size_t>(index)].id;
      if (!draft_.admitted(reservation) && has_steps_ahead(*by_id_.at(reservation))) continue;
      awaited_.insert(reservation);
      if (draft_.admitted(reservation) && !draft_.paused()) draft_.add(action::Resume{run_[id].instance});
    }
  }

  // Steps that the covered ones depend on, and that must find quota for themselves, go first.
  [[nodiscard]] bool has_steps_ahead(const Claim& claim) const {
    const auto& covers = budget_of(claim).covers;
    const auto is_ahead = [&](NodeId id) {
      return run_[id].kind != Node::Kind::kWait && !has_ended(run_[id].progress) && std::ranges::count(covers, id) == 0;
    };
    return std::ranges::any_of(covers, [&](NodeId id) { return std::ranges::any_of(run_[id].after, is_ahead); });
  }

  // An engine that restarts can give a held run's turn or lock to another run, which may then wait for this budget.
  bool lies_unused(const Claim& claim) {
    if (!run_.put_off || held_by_us() || !draft_.admitted(claim.id)) return false;
    return draft_.reached(draft_.workload(claim.id)->admitted_at.value_or(draft_.now) + kTimeToBegin);
  }

  bool is_wanted(const Claim& claim) {
    const Budget& budget = budget_of(claim);
    const bool admitted = draft_.admitted(claim.id);
    if (run_.ended || draft_.paused() || ((draft_.winding_down || run_.hold == Hold::kAuthors) && !admitted))
      return false;
    if (needed_first_.contains(claim.id) || any_member(claim, &Pod::waiting)) return true;
    if (lies_unused(claim)) return false;
    if (std::ranges::all_of(budget.covers, [&](NodeId id) { return has_ended(run_[id].progress); })) return false;
    const Node& scope = run_[budget.scope];
    if (scope.kind == Node::Kind::kWait && has_ended(run_[scope.parent].progress)) return false;
    const bool at_its_door = (budget.scope == kRoot && held_by_us()) || awaited_.contains(claim.id);
    return at_its_door || draft_.workload(claim.id) != nullptr;
  }

  void plan_budget(const Claim& claim) {
    const Workload* workload = draft_.workload(claim.id);
    const bool in_order = !claim.after || draft_.admitted(*claim.after);
    if (workload != nullptr && workload->eviction && workload->reserved) return give_back(claim, *workload);
    const bool dead = workload != nullptr &&
                      (!workload->open() || (workload->eviction && workload->eviction->cause == Cause::kDeactivated));
    const bool outgrown = draft_.outgrown.contains(claim.id);
    if (outgrown && wanted_.contains(claim.id)) {
      Wait wait = wait_of(claim);
      wait.why = "must hold more, and is asked for again once its running steps have ended";
      draft_.wait(std::move(wait));
    }
    if (!wanted_.contains(claim.id) || !in_order || dead || outgrown) {
      // What is held out of order could be what the holder of the earlier budget needs.
      if (workload != nullptr && (dead || !any_member(claim, &Pod::occupying)))
        draft_.add(action::DeleteWorkload{target(*workload)});
      if (!in_order) hand_back_waiters(claim);
      return;
    }
    if (workload != nullptr && workload->admitted()) return use(claim, *workload);

    Wait wait = wait_of(claim);
    if (workload != nullptr) {
      wait.need = workload->total();
    } else if (!run_.ready) {
      wait.reason = Reason::kEngine;
      wait.why = "the run is waiting for its engine, or for one of the engine's locks";
      return draft_.wait(std::move(wait));
    } else {
      const auto sets = sets_for(claim);
      wait.need = total(sets);
      create(claim, sets);
    }
    wait_in_queue(draft_, std::move(wait), claim.policy, workload);
  }

  // They are counted with the budget that they are really waiting for, whose wait is already recorded.
  void hand_back_waiters(const Claim& claim) {
    const Claim* first = &claim;
    while (first->after && !draft_.admitted(*first->after)) first = by_id_.at(*first->after);
    const auto wait = std::ranges::find(draft_.plan.waits, first->title, &Wait::subject);
    if (wait != draft_.plan.waits.end()) wait->pods += static_cast<int>(draft_.held_for[claim.id].size());
  }

  Wait wait_of(const Claim& claim) {
    Pods pods = draft_.held_for[claim.id];
    for (const Order& order : draft_.orders[claim.id]) {
      for (const Step& step : order.members.steps) pods.push_back(step.pod);
    }
    const Workload* workload = draft_.workload(claim.id);
    const Time since = workload != nullptr               ? workload->created
                       : budget_of(claim).scope == kRoot ? run_.created
                                                         : draft_.now;
    return {budget_of(claim).is_reservation() ? Reason::kQuota : Reason::kSlot,
            claim.title,
            "",
            claim.policy.queue,
            std::min(since, oldest(pods, since)),
            static_cast<int>(pods.size())};
  }

  std::vector<PodSet> sets_for(const Claim& claim) {
    if (!budget_of(claim).is_reservation()) return {{{budget_of(claim).slots, ""}, 1}};
    std::vector<const Members*> waiting;
    for (const Order& order : draft_.orders[claim.id]) waiting.push_back(&order.members);
    return reservation_sets(run_, claim, waiting, draft_.snapshot.site);
  }

  // Kueue fills in no priority for a Workload that it did not make.
  void create(const Claim& claim, const std::vector<PodSet>& sets) {
    const Queues& queues = draft_.snapshot.queues;
    Priority priority;
    if (const auto& name = claim.policy.priority_class; !name.empty()) {
      if (!queues.workload_priorities.contains(name)) return;
      priority = {queues.workload_priorities.at(name), name};
    } else if (const auto found = queues.pod_priorities.find(run_.pod_priority_class);
               found != queues.pod_priorities.end()) {
      priority = {found->second, found->first, true};
    }
    const auto role = budget_of(claim).is_reservation() ? Workload::Role::kReservation : Workload::Role::kSlots;
    draft_.add(action::CreateWorkload{{claim.id, role, claim.policy.queue, priority, sets}});
  }

  // Kueue waits for the owner of an evicted Workload to stop its pods and say so.
  void give_back(const Claim& claim, const Workload& workload) {
    const Eviction eviction = workload.eviction.value_or(Eviction());
    for (const auto& [step, owner] : members_[claim.id]) {
      if (step->pod->running()) draft_.stop(*step->pod, stop_message(eviction, owner->policy));
    }
    if (any_member(claim, &Pod::occupying)) {
      Wait wait = wait_of(claim);
      wait.why = "was evicted, and waits for its steps to stop";
      return draft_.wait(std::move(wait));
    }
    const bool keeps_place =
        wanted_.contains(claim.id) && eviction.cause != Cause::kDeactivated && workload.priority != kProtectedPriority;
    if (keeps_place) {
      draft_.add(action::ChangeStatus{target(workload), StatusChange::kRequeue});
    } else {
      draft_.add(action::DeleteWorkload{target(workload)});
    }
  }

  void use(const Claim& claim, const Workload& workload) {
    if (!workload.pods_ready) draft_.add(action::ChangeStatus{target(workload), StatusChange::kPodsReady});
    protect(draft_, claim.policy, workload);
    if (!budget_of(claim).is_reservation()) return;
    const auto too_large = pay_orders(draft_, claim, workload);
    if (!too_large.empty()) grow(claim, workload, too_large);
  }

  // A run never waits for compute while it holds some. It lets the running steps end, gives back what it has, and asks
  // again.
  void grow(const Claim& claim, const Workload& workload, const std::vector<const Order*>& too_large) {
    const auto sets = sets_for(claim);
    const bool has_it_all = std::ranges::all_of(sets, [&](const PodSet& set) {
      return std::ranges::any_of(workload.sets, [&](const AdmittedSet& held) {
        return held.set.shape == set.shape && held.set.count >= set.count;
      });
    });
    bool will_drain = false;
    std::vector<NodeId> daemon_graphs;
    for (const auto& [step, owner] : members_[claim.id]) {
      const bool just_released = step->pod->waiting() && draft_.is_decided(*step->pod);
      if (!step->pod->occupying() && !just_released) continue;
      if (step->at.node != kRoot && run_[step->at.node].spec->daemon && step->pod->running()) {
        daemon_graphs.push_back(run_.enclosing(step->at.node, Node::Kind::kGraph));
      } else {
        will_drain = true;
      }
    }
    for (const Order* order : too_large) {
      const NodeId node = order->members.steps.front().at.node;
      const bool pinned = std::ranges::any_of(daemon_graphs, [&](NodeId graph) { return run_.contains(graph, node); });
      if (will_drain || (!pinned && (!has_it_all || !daemon_graphs.empty()))) continue;
      const auto why = fmt::format(
          "{} does not fit the {}{}; set {} to what it needs", order->claim->title, claim.title,
          pinned ? ", which cannot grow while its daemon runs" : " or its flavors' nodes", key_name(Key::kRequests));
      for (const Step& step : order->members.steps) draft_.refuse(*step.pod, why);
    }
    if (will_drain || !daemon_graphs.empty() || has_it_all) return;
    draft_.add(action::DeleteWorkload{target(workload)});
    draft_.add(action::Announce{"ReservationTooSmall",
                                fmt::format("{} does not fit the {}; asking for {}", too_large.front()->claim->title,
                                            claim.title, describe(total(sets))),
                                true, workload.uid});
  }

  // Its scope is gone: the run has ended, or the settings have changed.
  void drop_leftover(const Workload& workload) {
    const auto is_paid_by_it = [&](const Pod* pod) {
      const bool inside = workload.role == Workload::Role::kSlots
                              ? !pod->origin.helper
                              : pod->payment && pod->payment->workload_uid == workload.uid;
      return inside && pod->occupying();
    };
    bool occupied = false;
    for (const Pod* pod : draft_.snapshot.pods) {
      if (!is_paid_by_it(pod)) continue;
      occupied = true;
      if (workload.eviction) draft_.stop(*pod, stop_message(*workload.eviction, {}));
    }
    if (!occupied && !workload.deleting) draft_.add(action::DeleteWorkload{target(workload)});
  }

  void plan_hold() {
    const auto lacks = [&](const Claim& claim) {
      return budget_of(claim).scope == kRoot && wanted_.contains(claim.id) && !draft_.admitted(claim.id);
    };
    const bool hold =
        run_.can_hold && !draft_.winding_down && (draft_.paused() || std::ranges::any_of(draft_.budgets.claims, lacks));
    if (run_.hold == Hold::kAuthors) return;
    if (hold ? run_.hold != Hold::kOurs : run_.hold != Hold::kNone) draft_.held = hold;
  }

  Draft& draft_;
  const Run& run_;
  std::map<ClaimId, const Claim*> by_id_;
  // The pods under each budget that have not ended.
  std::map<ClaimId, std::vector<Member>> members_;
  std::set<ClaimId> wanted_;
  std::set<ClaimId> needed_first_;
  // Reservations that a waiting node is waiting for.
  std::set<ClaimId> awaited_;
};

}  // namespace

void plan_budgets(Draft& draft) { BudgetPlanner(draft).plan(); }

}  // namespace gangway::planner
