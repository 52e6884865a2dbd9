// Slots and reservations against the engine's own locks and `parallelism`. Gangway takes its claims in one order, but
// has no say in when the engine takes those.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/advice/checks.h"
#include "core/advice/overlap.h"

namespace gangway {
namespace {

const char* noun_for(const BudgetOutline& budget) { return budget.is_reservation ? "reservation" : "slot"; }

void check_template_locks(const Subject& subject, Findings& found) {
  const Run& run = subject.run;
  std::set<std::pair<const Template*, bool>> told;
  const auto warn = [&](NodeId locker, const BudgetOutline& budget, bool inside) {
    const auto& spec = run[locker].spec;
    if (!spec || spec->locks.empty() || !told.emplace(spec.get(), inside).second) return;
    const auto& lock = spec->locks.front();
    found.push_back(
        {Severity::kWarning, "lock-and-slot", subject.template_path(locker),
         inside
             ? fmt::format("{} waits for {} while a {} is held, and deadlocks if the lock's holder waits for that",
                           spec->name, lock, noun_for(budget))
             : fmt::format("{} holds {} while it waits for a {}, and deadlocks if the {}'s holder waits for the lock",
                           spec->name, lock, noun_for(budget), noun_for(budget)),
         "use gangway.dev/slots in place of the lock, or move the lock to spec.synchronization"});
  };
  std::map<NodeId, const BudgetOutline*> by_scope;
  for (const BudgetOutline& budget : subject.outline.budgets) {
    by_scope.emplace(budget.scope, &budget);
    // The engine takes a template's lock before it makes the pods that wait for the same template's slot.
    for (NodeId id = budget.scope; id != kNoNode; id = run[id].parent) warn(id, budget, false);
    for (const NodeId covered : budget.covers) {
      if (covered == budget.scope) continue;
      by_scope.emplace(covered, &budget);
      warn(covered, budget, true);
    }
  }
  for (NodeId id = kRoot; id < run.size(); ++id) {
    if (!run[id].spec || run[id].spec->locks.empty()) continue;
    for (NodeId above = run[id].parent; above != kNoNode; above = run[above].parent) {
      if (const auto budget = by_scope.find(above); budget != by_scope.end()) warn(id, *budget->second, true);
    }
  }
}

// A template's key is taken after the lock of the same template, and before those inside it.
void check_locks_beside_keys(const Subject& subject, Findings& found) {
  const Run& run = subject.run;
  const auto has_key = [&](NodeId id) {
    return run[id].spec && run[id].spec->settings.find(Key::kConcurrencyKey) != nullptr;
  };
  std::set<const Template*> told;
  for (NodeId id = kRoot + 1; id < run.size() && !subject.outline.keys.empty(); ++id) {
    if (!run[id].spec || run[id].spec->locks.empty()) continue;
    NodeId above = run[id].parent;
    while (above != kNoNode && !has_key(above)) above = run[above].parent;
    if (above == kNoNode || !told.insert(run[id].spec.get()).second) continue;
    found.push_back(
        {Severity::kWarning, "lock-and-slot", subject.template_path(id),
         fmt::format(
             "{} waits for {} while a concurrency key is held, and deadlocks if the lock's holder waits for that",
             run[id].spec->name, run[id].spec->locks.front()),
         "move the lock to the template that has the key, or to spec.synchronization"});
  }
}

bool compete(const BudgetOutline& a, const BudgetOutline& b) {
  if (a.is_reservation || b.is_reservation) return a.is_reservation == b.is_reservation;
  return std::ranges::any_of(a.need, [&](const auto& slot) { return b.need.contains(slot.first); });
}

// Counts up to two, since one pod is all that a holder needs to have made.
int pods_under(const Run& run, NodeId id) {
  int pods = run[id].kind == Node::Kind::kStep ? 1 : 0;
  for (const NodeId child : run[id].children) pods += pods_under(run, child) * (run[child].stand_in ? 2 : 1);
  return std::min(pods, 2);
}

// How many pods can wait for what one scope holds, while that scope is under way.
class Waiters {
 public:
  Waiters(const Run& run, std::span<const BudgetOutline> budgets, const BudgetOutline& holder, int limit)
      : run_(run), holder_(holder.scope), limit_(limit) {
    for (const BudgetOutline& budget : budgets) {
      if (compete(budget, holder)) rivals_.insert(budget.scope);
    }
  }

  [[nodiscard]] Amount count() const { return weigh(kRoot, Role::kAroundHolder) - kHolderWeight; }

 private:
  enum class Role : std::uint8_t { kAroundHolder, kBeside, kWaiting };

  // Outweighs any number of pods, so that the heaviest set of tasks is one that has the holder.
  static constexpr Amount kHolderWeight = Amount{1} << 52;
  // Stands for the items of an open loop that its graph does not limit.
  static constexpr int kManyItems = 1000;

  [[nodiscard]] Amount weigh(NodeId id, Role role) const {
    if (role == Role::kAroundHolder && id == holder_) return kHolderWeight;
    if (role == Role::kAroundHolder && !run_.contains(id, holder_)) role = Role::kBeside;
    if (role == Role::kBeside && rivals_.contains(id)) role = Role::kWaiting;
    if (run_[id].kind == Node::Kind::kStep) return role == Role::kWaiting ? 1 : 0;
    const Amount weight = weigh_graph(id, role);
    return role == Role::kAroundHolder ? weight : std::min<Amount>(weight, limit_);
  }

  // What each item of `child` weighs, or `child` itself if it is no loop.
  void add_shares(NodeId child, Role role, std::vector<Amount>& shares) const {
    const Node& node = run_[child];
    if (node.kind != Node::Kind::kLoop) return shares.push_back(weigh(child, role));
    if (child == holder_ && role == Role::kAroundHolder) return shares.push_back(kHolderWeight);
    if (rivals_.contains(child) && !(role == Role::kAroundHolder && run_.contains(child, holder_)))
      role = Role::kWaiting;
    for (const NodeId item : node.children) shares.push_back(weigh(item, role));
    if (!node.open) return;
    const bool holds = role == Role::kAroundHolder && run_.contains(node.children.back(), holder_);
    const Amount each = holds ? weigh(node.children.back(), Role::kBeside) : shares.back();
    shares.insert(shares.end(), static_cast<std::size_t>(std::min(limit_, kManyItems)), each);
  }

  [[nodiscard]] Amount weigh_graph(NodeId graph, Role role) const {
    std::vector<WeightedTask> tasks;
    std::vector<Amount> shares;
    for (const NodeId child : run_[graph].children) {
      WeightedTask& task = tasks.emplace_back();
      // A scope that waits gets no further than its first pods.
      if (role == Role::kWaiting && !run_[child].after.empty()) continue;
      const auto first = std::ssize(shares);
      add_shares(child, role, shares);
      task.weight = std::accumulate(shares.begin() + first, shares.end(), Amount{0});
      task.after = earlier_siblings(run_, child);
    }
    return heaviest_under_limit(run_[graph], tasks, std::move(shares));
  }

  const Run& run_;
  NodeId holder_;
  int limit_;
  std::set<NodeId> rivals_;
};

// Only the run's limit counts pods at any depth. A template's counts its own children, of which the holder is one.
void check_parallelism(const Subject& subject, int limit, Findings& found) {
  const Run& run = subject.run;
  const auto& budgets = subject.outline.budgets;
  // Each try walks the whole run, and a loop's items come out alike.
  constexpr std::size_t kMostNodesWalked = 200'000;
  const std::size_t most_tries = std::min<std::size_t>(32, kMostNodesWalked / run.nodes.size());
  std::set<std::pair<std::string, const Template*>> tried;
  for (const BudgetOutline& holder : budgets) {
    const Node& scope = run[holder.scope];
    if (holder.scope == kRoot || pods_under(run, holder.scope) < 2) continue;
    if (!tried.emplace(scope.name, scope.spec.get()).second) continue;
    if (tried.size() > most_tries) {
      found.push_back(
          {Severity::kNote, std::string(kAdviceLeftOut), "spec",
           fmt::format("only {} of the run's slots and reservations were checked against its parallelism", most_tries),
           "move parallelism from the run to the templates that call them"});
      return;
    }
    if (Waiters(run, budgets, holder, limit).count() < limit) continue;
    found.push_back({Severity::kWarning, "waiters-fill-limit", subject.template_path(holder.scope),
                     fmt::format("pods that wait for the {} of {} can use up the run's parallelism of {}, and then its "
                                 "holder cannot make its next pod",
                                 noun_for(holder), scope.spec ? scope.spec->name : scope.name, limit),
                     "move parallelism from the run to the template that calls it"});
  }
}

}  // namespace

void check_locks(const Subject& subject, Findings& found) {
  check_template_locks(subject, found);
  check_locks_beside_keys(subject, found);
  if (subject.run.parallelism) check_parallelism(subject, *subject.run.parallelism, found);
}

}  // namespace gangway
