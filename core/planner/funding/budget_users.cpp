#include "core/planner/funding/budget_users.h"

#include <algorithm>
#include <ranges>

namespace gangway::planner {
namespace {

// Three of Argo's passes.
constexpr Duration kTimeToBegin = std::chrono::seconds(30);

bool is_held_by_us(const Run& run) { return run.hold == Hold::kOurs || run.hold == Hold::kBypassed; }

std::map<ClaimId, Users> find_users(const View& view, const Obstacles& obstacles) {
  std::map<ClaimId, Users> users;
  for (const Claim& budget : view.budgets.claims) users[budget.id];
  for (const Claim& claim : view.claims) {
    if (obstacles.is_idle_launcher(claim)) continue;
    for (const Step& step : steps_of(claim)) {
      if (step.pod->ended()) continue;
      for (auto id = claim.paid_by ? claim.paid_by : claim.after; id; id = view.budget(*id).after)
        users[*id].push_back({step, &claim});
    }
  }
  return users;
}

// Steps that the covered ones depend on, and that must find quota for themselves, go first.
bool has_steps_ahead(const Run& run, const Budget& budget) {
  const std::set<NodeId> covered(budget.covers.begin(), budget.covers.end());
  const auto is_ahead = [&](NodeId id) {
    return run[id].kind != Node::Kind::kWait && !has_ended(run[id].progress) && !covered.contains(id);
  };
  return std::ranges::any_of(budget.covers, [&](NodeId id) { return std::ranges::any_of(run[id].after, is_ahead); });
}

// A `suspend` template that asks for compute waits until that is reserved. Returns each such node's reservation.
std::map<NodeId, ClaimId> find_suspend_nodes(const View& view) {
  std::map<NodeId, ClaimId> found;
  for (const auto& [id, policy] : view.budgets.policies) {
    const Node& node = view.run[id];
    const int index = view.budgets.covers[static_cast<std::size_t>(id)].reservation;
    if (node.kind != Node::Kind::kWait || node.progress != Progress::kRunning || !policy.reserves() || index < 0)
      continue;
    const Claim& reservation = view.budgets.claims[static_cast<std::size_t>(index)];
    if (view.is_admitted(reservation.id) || !has_steps_ahead(view.run, budget_of(reservation)))
      found.emplace(id, reservation.id);
  }
  return found;
}

// An engine that restarts can give a held run's turn or lock to another run, which may then wait for this budget. So a
// run that was postponed, and has not begun by this time, gives the budget back.
std::optional<Time> deadline_to_begin(const View& view, const Claim& claim) {
  if (!view.run.postponed || is_held_by_us(view.run) || !view.is_admitted(claim.id)) return std::nullopt;
  return view.workload(claim.id)->admitted_at.value_or(view.now) + kTimeToBegin;
}

bool may_have_budget(const View& view, const Obstacles& obstacles, const Claim& claim) {
  if (view.run.ended || obstacles.paused() || view.is_refused(claim.id) || view.missing_key(claim)) return false;
  if (view.lacks_makers_key() || view.giving_back(claim.id) != nullptr) return false;
  // A run that is stopping, or that its author has suspended, keeps what it has and asks for no more.
  return view.is_admitted(claim.id) || (!view.winding_down && view.run.hold != Hold::kAuthors);
}

// For a budget under which no pod waits now. `awaited` says that a `suspend` node does.
bool has_work_ahead(const View& view, const Claim& claim, bool awaited) {
  const Run& run = view.run;
  const Budget& budget = budget_of(claim);
  if (const auto deadline = deadline_to_begin(view, claim); deadline && *deadline <= view.now) return false;
  if (std::ranges::all_of(budget.covers, [&](NodeId id) { return has_ended(run[id].progress); })) return false;
  const Node& scope = run[budget.scope];
  if (scope.kind == Node::Kind::kWait && has_ended(run[scope.parent].progress)) return false;
  const bool run_waits_for_it = budget.scope == kRoot && is_held_by_us(run);
  return run_waits_for_it || awaited || view.workload(claim.id) != nullptr;
}

}  // namespace

BudgetUse find_budget_use(const View& view, const Obstacles& obstacles) {
  BudgetUse use{find_users(view, obstacles)};
  std::set<ClaimId> awaited;
  for (const auto& [node, reservation] : find_suspend_nodes(view)) {
    awaited.insert(reservation);
    // A node whose reservation is refused is resumed too, so that its steps fail with the reason.
    if ((view.is_admitted(reservation) || view.is_refused(reservation)) && !obstacles.paused())
      use.decision += action::Resume{view.run[node].instance};
  }
  // From the last to the first, since to want a budget is to want the one that it comes after.
  std::set<ClaimId> needed_first;
  for (const Claim& claim : std::views::reverse(view.budgets.claims)) {
    if (!may_have_budget(view, obstacles, claim)) continue;
    const bool is_needed =
        needed_first.contains(claim.id) || std::ranges::any_of(use.users.at(claim.id), [](const User& user) {
          return user.step.pod->waiting() || (user.step.pod->running() && is_launcher(*user.claim));
        });
    if (!is_needed && !has_work_ahead(view, claim, awaited.contains(claim.id))) continue;
    use.wanted.insert(claim.id);
    if (claim.after) needed_first.insert(*claim.after);
    if (const auto deadline = deadline_to_begin(view, claim); deadline && view.now < *deadline)
      use.decision.wake_at(*deadline);
  }
  return use;
}

}  // namespace gangway::planner
