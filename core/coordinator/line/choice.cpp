#include "core/coordinator/line/choice.h"

#include <algorithm>

namespace gangway::line {
namespace {

// Each payer's first run comes before any payer's second.
template <class PayerOf, class AccountOf>
void deal_in_rounds(std::span<Number> runs, const PayerOf& payer_of, const AccountOf& account_of) {
  std::map<std::string, int> dealt;
  std::unordered_map<Number, std::pair<int, Account>> turns;
  for (const Number run : runs) turns.emplace(run, std::pair(dealt[payer_of(run)]++, account_of(run)));
  std::ranges::stable_sort(runs, {}, [&](Number run) { return turns.at(run); });
}

}  // namespace

bool has_starved(const Terms& terms, Time since, Time now) {
  return terms.starvation_limit && since + *terms.starvation_limit <= now;
}

void Chooser::add_heads(const Kind& kind, const MayGo& may_go, Heads& heads) {
  const auto waiting = line_.waiting().find(kind);
  if (waiting == line_.waiting().end()) return;
  const auto may_go_counted = [&](const SortKey& key) { return ++work_, may_go(key); };
  for (const RunKey& id : rescued_) {
    const auto run = line_.number_of(id);
    for (std::size_t index = 0; run && index < line_[*run].batches.size(); ++index) {
      const SortKey key{.time = line_[*run].submitted, .run = *run, .batch = index};
      if (!line_.batch_at(key).held.empty() && line_.batch_at(key).kind == kind && may_go(key))
        heads.rescued.push_back(key);
    }
  }
  for (const SortKey& key : waiting->second.by_wait) {
    if (!has_starved(line_.terms(), key.time, now_)) break;
    if (may_go_counted(key)) return heads.starved.push_back(key);
  }
  for (const auto& [group, keys] : waiting->second.by_order) {
    if (const auto first = std::ranges::find_if(keys, may_go_counted); first != keys.end())
      heads.in_order.push_back(*first);
  }
}

Choice Chooser::choose_in_order(const std::vector<SortKey>& heads) const {
  if (heads.size() == 1) return {heads.front()};
  const SortKey owner = std::ranges::min(
      heads, {}, [&](const SortKey& key) { return std::pair(line_.account_of_namespace(key.run), key); });
  const SortKey taker = std::ranges::min(heads, {}, [&](const SortKey& key) {
    return std::tuple(line_.namespace_of_run(key.run) != line_.namespace_of_run(owner.run),
                      -std::int64_t{line_[key.run].urgency}, line_.account_of_submitter(key.run), key);
  });
  // Under `fair` a turn is the namespace's, and no ticket owns it.
  const bool is_exchange = taker != owner && line_.terms().order != Order::kFair;
  return {taker, is_exchange ? std::optional(owner) : std::nullopt};
}

std::optional<Choice> Chooser::choose(std::vector<const Kind*>& kinds, const std::function<bool(const Kind&)>& is_open,
                                      const MayGo& may_go) {
  Heads heads;
  std::erase_if(kinds, [&](const Kind* kind) {
    const std::size_t before = heads.size();
    if (is_open(*kind)) add_heads(*kind, may_go, heads);
    return heads.size() == before;
  });
  if (!heads.rescued.empty()) return Choice{std::ranges::min(heads.rescued)};
  if (!heads.starved.empty()) return Choice{std::ranges::min(heads.starved)};
  return heads.in_order.empty() ? std::nullopt : std::optional(choose_in_order(heads.in_order));
}

void share_turns(const Line& line, std::span<Number> runs) {
  const auto namespace_of_run = [&](Number run) { return line.namespace_of_run(run); };
  if (line.terms().order == Order::kFair) {
    deal_in_rounds(
        runs, [&](Number run) { return namespace_of_run(run) + "/" + line[run].submitter; },
        [&](Number run) { return line.account_of_submitter(run); });
    deal_in_rounds(runs, namespace_of_run, [&](Number run) { return line.account_of_namespace(run); });
  }
  std::map<std::string, std::vector<Number>> by_namespace;
  for (const Number run : runs) by_namespace[namespace_of_run(run)].push_back(run);
  for (auto& [ns, its_runs] : by_namespace) {
    std::ranges::stable_sort(its_runs, std::greater(), [&](Number run) { return line[run].urgency; });
    std::ranges::reverse(its_runs);
  }
  for (Number& run : runs) {
    auto& its_runs = by_namespace.at(namespace_of_run(run));
    run = its_runs.back();
    its_runs.pop_back();
  }
}

}  // namespace gangway::line
