#include "core/claims/budgets.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/claims/assign.h"
#include "core/claims/key_scopes.h"
#include "core/model/run/limits.h"
#include "core/model/settings/table.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

std::size_t at(int index) { return static_cast<std::size_t>(index); }

Resources slots_of(const Policy& policy) {
  Resources slots = policy.slots;
  if (policy.admit == Admit::kRun) slots.emplace(mark::kRunSlot, kOne);
  return slots;
}

// What one scope asks for, after those of narrower scopes have moved up to it.
struct ScopeRequest {
  Policy policy;
  std::map<std::string, Resources> slots_by_queue;
  bool reserves = false;
  std::vector<NodeId> covers;
  // The closest scope around it that asks for something.
  NodeId outer = kNoNode;
  Cover cover;
};

class BudgetFinder {
 public:
  BudgetFinder(const Run& run, const Site& site, const Resources& lent) : run_(run), site_(site), lent_(lent) {}

  Budgets find() {
    for (NodeId id = kRoot; id < run_.size(); ++id) {
      if (id == kRoot || (run_[id].spec && run_[id].spec->is_scope()))
        budgets_.policies.emplace(id, scope_policy(run_, id, site_));
    }
    for (const auto& [id, policy] : budgets_.policies) collect(id, policy);
    scopes_.assign(run_.nodes.size(), kNoNode);
    for (NodeId id = kRoot; id < run_.size(); ++id) find_scope(id);
    // An outer scope's slots are complete only once every inner one has been seen.
    for (const NodeId id : order_) move_slots_outwards(id);
    for (const NodeId id : order_) make_claims(id);
    for (NodeId id = kRoot; id < run_.size(); ++id) budgets_.covers.push_back(cover_of(id));
    for (const auto& [id, slots] : budgets_.turns)
      raise(budgets_.turns[budgets_.covers[at(id)].turn], Resources(slots));
    place_keys(run_, std::bind_front(&BudgetFinder::around_gangs, this), budgets_);
    return std::move(budgets_);
  }

 private:
  void collect(NodeId id, const Policy& policy) {
    if (policy.undecided || policy.problem) return;
    const Resources slots = excess(slots_of(policy), lent_);
    // Scopes take turns on a slot that is lent, as on any that their run holds for them all.
    if (const Resources borrowed = excess(slots_of(policy), slots); !borrowed.empty() && widen(id) != kRoot)
      raise(budgets_.turns[widen(id)], borrowed);
    if (slots.empty() && !policy.reserves()) return;
    const NodeId scope = widen(id);
    const auto [entry, fresh] = asks_.try_emplace(scope);
    ScopeRequest& ask = entry->second;
    if (fresh) {
      ask.policy = policy;
      ask.covers = {scope};
      // Declared requests then describe only a part, which the peak takes into account.
      if (scope != id) ask.policy.requests.reset();
    }
    ask.reserves |= policy.reserves();
    has_waits_ |= covers_followers(scope);
    if (slots.empty()) return;
    raise(ask.slots_by_queue[policy.slot_queue.empty() ? policy.queue : policy.slot_queue], slots);
    if (run_.status_offloaded && id != kRoot) budgets_.turns[id] = slots;
  }

  NodeId widen(NodeId scope) {
    // Without a run's progress, nothing narrower than the run can be seen to end.
    return scope == kRoot || run_.status_offloaded ? kRoot : around_gangs(scope);
  }

  NodeId around_gangs(NodeId scope) {
    if (widest_gang_.empty()) find_widest_gangs();
    while (widest_gang_[at(scope)] < scope) scope = run_[scope].parent;
    return scope;
  }

  // For each node, the outermost node that a gang with a member inside it spreads over. Outer nodes have lower ids.
  void find_widest_gangs() {
    widest_gang_.assign(run_.nodes.size(), run_.size());
    for (NodeId id = run_.size() - 1; id > kRoot; --id) {
      NodeId& widest = widest_gang_[at(id)];
      if (run_[id].kind == Node::Kind::kStep) {
        const Gang gang = step_policy(run_, id, nullptr, site_).gang;
        const NodeId anchor = gang_anchor(run_, id, gang);
        if (anchor != kNoNode) widest = gang == Gang::kLayer ? run_[anchor].parent : anchor;
      }
      NodeId& parents = widest_gang_[at(run_[id].parent)];
      parents = std::min(parents, widest);
    }
  }

  // A waiting node's budget covers the siblings that come after it.
  [[nodiscard]] bool covers_followers(NodeId id) const {
    return run_[id].kind == Node::Kind::kWait && asks_.contains(id);
  }

  // The last waiting node that `first` comes after. It does not recurse, since a chain can be as long as its graph.
  NodeId waited_for(NodeId first) {
    // A node is on the stack twice: to visit those before it, and then to sum them up.
    std::vector<std::pair<NodeId, bool>> stack{{first, false}};
    while (!stack.empty()) {
      const auto [id, sums_up] = stack.back();
      stack.pop_back();
      if (sums_up) {
        NodeId& latest = waited_for_.at(id);
        for (const NodeId earlier : run_[id].after)
          latest = std::max(latest, covers_followers(earlier) ? earlier : waited_for_.at(earlier));
      } else if (waited_for_.try_emplace(id, kNoNode).second) {
        stack.emplace_back(id, true);
        for (const NodeId earlier : run_[id].after) {
          if (!covers_followers(earlier)) stack.emplace_back(earlier, false);
        }
      }
    }
    return waited_for_.at(first);
  }

  void find_scope(NodeId id) {
    if (asks_.empty() || scopes_[at(id)] != kNoNode) return;
    NodeId outer = id == kRoot ? kNoNode : scopes_[at(run_[id].parent)];
    if (const NodeId wait = !has_waits_ || covers_followers(id) ? kNoNode : waited_for(id); wait != kNoNode) {
      find_scope(wait);
      asks_.at(wait).covers.push_back(id);
      outer = wait;
    }
    scopes_[at(id)] = outer;
    if (const auto ask = asks_.find(id); ask != asks_.end()) {
      ask->second.outer = outer;
      scopes_[at(id)] = id;
      order_.push_back(id);
    }
  }

  void move_slots_outwards(NodeId id) {
    ScopeRequest& ask = asks_.at(id);
    ScopeRequest* holder = nullptr;
    for (NodeId above = ask.outer; above != kNoNode; above = asks_.at(above).outer) {
      ScopeRequest& outer = asks_.at(above);
      bool holds_more = outer.reserves;
      for (const auto& [queue, slots] : outer.slots_by_queue) {
        // The run's own slot comes first in the order, so others may be awaited while it is held.
        const bool counts_runs = above == kRoot && slots.contains(mark::kRunSlot);
        holds_more |= slots.size() > (counts_runs ? 1 : 0);
        if (!counts_runs) continue;
        for (auto& entry : ask.slots_by_queue) entry.second.erase(std::string(mark::kRunSlot));
      }
      if (holds_more) holder = &outer;
    }
    std::erase_if(ask.slots_by_queue, [](const auto& entry) { return entry.second.empty(); });
    if (holder == nullptr) return;
    for (const auto& [queue, slots] : ask.slots_by_queue) {
      raise(holder->slots_by_queue[queue], slots);
      raise(budgets_.turns[id], slots);
    }
    ask.slots_by_queue.clear();
  }

  void make_claims(NodeId id) {
    ScopeRequest& ask = asks_.at(id);
    if (ask.outer != kNoNode) ask.cover = asks_.at(ask.outer).cover;
    std::vector<std::pair<std::string, Resources>> queues(ask.slots_by_queue.begin(), ask.slots_by_queue.end());
    std::ranges::stable_partition(queues, [](const auto& entry) { return entry.second.contains(mark::kRunSlot); });
    for (const auto& [queue, slots] : queues) ask.cover.slots = add_claim(id, ask, queue, slots);
    if (!ask.reserves || ask.cover.reservation >= 0) return;
    std::optional<Policy> agreed;
    for (const NodeId root : ask.covers) take_queue_from_steps(root, ask.policy, agreed);
    if (ask.policy.problem) budgets_.policies[id].problem = ask.policy.problem;
    // A waiting node must still be resumed, for its steps to fail with the reason.
    if (!ask.policy.problem || covers_followers(id)) ask.cover.reservation = add_claim(id, ask, ask.policy.queue, {});
  }

  // A reservation queues where its steps would, so that it is no way around a rule for them.
  void take_queue_from_steps(NodeId id, Policy& policy, std::optional<Policy>& first) const {
    for (const NodeId child : run_[id].children) take_queue_from_steps(child, policy, first);
    if (run_[id].kind != Node::Kind::kStep || run_[id].spec->launcher) return;
    const Policy own = step_policy(run_, id, nullptr, site_);
    if (own.skip || own.undecided) return;
    if (!first) first = own;
    policy.queue = first->queue;
    policy.priority_class = first->priority_class;
    if (auto problem = reservation_mismatch(policy, own)) policy.problem = std::move(problem);
  }

  int add_claim(NodeId scope, const ScopeRequest& ask, const std::string& queue, const Resources& slots) {
    Claim claim{.id = slots.empty() ? reservation_id(run_, scope) : slot_id(run_.ref, run_[scope].path, queue),
                .title = fmt::format("{} for {}", slots.empty() ? "reservation" : "slot",
                                     scope == kRoot ? "the run" : run_[scope].name),
                .demand = Budget{slots, scope, ask.covers},
                .policy = ask.policy};
    claim.policy.queue = queue;
    if (ask.cover.slots >= 0) claim.after = budgets_.claims[at(ask.cover.slots)].id;
    budgets_.claims.push_back(std::move(claim));
    return static_cast<int>(budgets_.claims.size()) - 1;
  }

  [[nodiscard]] Cover cover_of(NodeId id) const {
    Cover cover = id == kRoot ? Cover() : budgets_.covers[at(run_[id].parent)];
    if (const NodeId scope = scopes_[at(id)]; scope != kNoNode) {
      cover.slots = asks_.at(scope).cover.slots;
      cover.reservation = asks_.at(scope).cover.reservation;
      // A stand-in is not the item itself, and each item has a budget of its own.
      if (run_[scope].stand_in || asks_.at(scope).policy.problem) cover.unsettled = scope;
    }
    if (cover.turn == kNoNode && budgets_.turns.contains(id)) cover.turn = id;
    if (const auto own = budgets_.policies.find(id); own != budgets_.policies.end()) {
      cover.keep_place |= own->second.keep_place;
      if (own->second.undecided || own->second.problem) cover.unsettled = id;
    }
    return cover;
  }

  const Run& run_;
  const Site& site_;
  const Resources& lent_;
  Budgets budgets_;
  std::map<NodeId, ScopeRequest> asks_;
  // Scopes, outer before inner.
  std::vector<NodeId> order_;
  // By node: the closest scope that covers it.
  std::vector<NodeId> scopes_;
  std::vector<NodeId> widest_gang_;
  bool has_waits_ = false;
  std::map<NodeId, NodeId> waited_for_;
};

}  // namespace

Budgets find_budgets(const Run& run, const Site& site, const Resources& lent) {
  return BudgetFinder(run, site, lent).find();
}

ClaimId reservation_id(const Run& run, NodeId scope) {
  return object_name(run.ref.name, run.ref.uid, "reservation " + run[scope].path);
}

ClaimId slot_id(const RunRef& run, const std::string& scope_path, const std::string& queue) {
  return object_name(run.name, run.uid, fmt::format("slots in {} {}", queue, scope_path));
}

std::vector<const Claim*> budgets_around(const Budgets& budgets, NodeId node) {
  std::vector<const Claim*> around;
  const Cover& cover = budgets.covers[at(node)];
  if (cover.reservation >= 0) around.push_back(&budgets.claims[at(cover.reservation)]);
  if (cover.slots < 0) return around;
  around.push_back(&budgets.claims[at(cover.slots)]);
  for (std::size_t index = at(cover.slots); index-- > 0 && around.back()->after;) {
    if (budgets.claims[index].id == around.back()->after) around.push_back(&budgets.claims[index]);
  }
  return around;
}

std::optional<Problem> reservation_mismatch(const Policy& reservation, const Policy& step) {
  if (reservation.queue == step.queue && reservation.priority_class == step.priority_class) return std::nullopt;
  const bool queues = reservation.queue != step.queue;
  const Key key = queues ? Key::kQueue : Key::kPriorityClass;
  return Problem{
      Problem::Kind::kReservationDisagrees, key,
      fmt::format(R"(steps in one reservation disagree on {} ("{}" and "{}"))", key_name(key),
                  queues ? reservation.queue : reservation.priority_class, queues ? step.queue : step.priority_class),
      "give them the same, or reserve each stage by itself"};
}

bool may_have_budgets(const Run& run, const Site& site) {
  // Such a rule is matched against every distinct step, which takes too long for a pod's review.
  const auto is_for_scopes = [](const Rule& rule) {
    return std::ranges::any_of(rule.set, [](const Setting& setting) { return !is_inherited(setting.key); });
  };
  const bool is_costly =
      run.distinct_steps().size() > limit::kSmallRunPods && std::ranges::any_of(site.config.rules, is_for_scopes);
  if (run.has_inner_scopes() || is_costly) return true;
  const Policy policy = scope_policy(run, kRoot, site);
  return policy.undecided || policy.problem || holds_back_steps(policy);
}

bool holds_whole_run(const Budgets& budgets) {
  const Cover& root = budgets.covers[kRoot];
  return root.slots >= 0 || root.reservation >= 0;
}

}  // namespace gangway
