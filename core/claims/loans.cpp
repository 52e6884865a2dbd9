#include "core/claims/loans.h"

#include <algorithm>

namespace gangway {

bool any_is_under_loan(const Run& run, const Site& site, std::span<const Pod* const> pods, const Resources& loan) {
  const Budgets budgets = find_budgets(run, site);
  const auto asks_for_it = [&](const Claim* budget) {
    return std::ranges::any_of(std::get<Budget>(budget->demand).slots,
                               [&](const auto& slot) { return loan.contains(slot.first); });
  };
  return std::ranges::any_of(pods, [&](const Pod* pod) {
    const NodeId node = run.locate(pod->origin.path).node;
    return node == kNoNode || std::ranges::any_of(budgets_around(budgets, node), asks_for_it);
  });
}

}  // namespace gangway
