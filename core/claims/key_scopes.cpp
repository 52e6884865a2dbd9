#include "core/claims/key_scopes.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/stored/names.h"

namespace gangway {
namespace {

bool is_run_slot_alone(const Budget& budget) {
  return budget.slots.size() == 1 && budget.slots.contains(mark::kRunSlot);
}

// A slot or reservation that is held around the key at `scope`, and comes after keys in the order. Null if none does.
const Claim* budget_out_of_order(const Budgets& budgets, NodeId scope) {
  for (const Claim* claim : budgets_around(budgets, scope)) {
    const auto& budget = std::get<Budget>(claim->demand);
    if (budget.scope != scope && !is_run_slot_alone(budget)) return claim;
  }
  return nullptr;
}

class KeyPlacer {
 public:
  KeyPlacer(const Run& run, Budgets& budgets) : run_(run), budgets_(budgets) {}

  void add(NodeId carrier, NodeId scope, const ConcurrencyKey& key) {
    // The root stands for the run, so a layer of a pipeline's own tasks has no scope to share.
    const bool splits_layer = scope == kRoot;
    if (splits_layer) scope = carrier;
    carriers_.emplace(scope, carrier);
    if (splits_layer)
      refuse(scope, fmt::format("on {} would split its layer's gang", run_[carrier].name), "put the key on the run");
    if (budgets_.keys.try_emplace(scope, key).first->second == key) return;
    refuse(scope, fmt::format("differs among the members of gang {}, which must start together", run_[carrier].name),
           "give them all the same");
  }

  void finish() {
    if (carriers_.empty()) return;
    for (NodeId id = kRoot + 1; id < run_.size(); ++id) cover(id);
    for (const Claim& claim : budgets_.claims) {
      const auto& budget = std::get<Budget>(claim.demand);
      const NodeId scope = cover_at(budget.scope).key;
      if (scope == kNoNode || !budget.slots.contains(mark::kRunSlot)) continue;
      refuse(scope,
             fmt::format("on {} lies around `admit: run`, so two runs could wait for each other", run_[scope].name),
             "put that on the run");
    }
    for (Cover& each : budgets_.covers) {
      if (refused_.contains(each.key)) each.unsettled = carriers_.at(each.key);
    }
  }

 private:
  Cover& cover_at(NodeId id) { return budgets_.covers[static_cast<std::size_t>(id)]; }

  void cover(NodeId id) {
    const NodeId outer = cover_at(run_[id].parent).key;
    const bool has_own = carriers_.contains(id);
    cover_at(id).key = has_own ? id : outer;
    if (has_own && outer != kNoNode) {
      refuse(id,
             fmt::format("on {} lies inside that on {}, so two runs could wait for each other", run_[id].name,
                         run_[outer].name),
             "keep one, or move the outer to the run");
    }
    // Without a run's progress its budgets are all the run's, which they were not when it was accepted.
    if (const Claim* around = has_own && !run_.status_offloaded ? budget_out_of_order(budgets_, id) : nullptr) {
      refuse(
          id,
          fmt::format("on {} lies inside the {}, so two runs could wait for each other", run_[id].name, around->title),
          "move that inside the key, or put the key on the run");
    }
  }

  void refuse(NodeId scope, const std::string& what, const std::string& fix) {
    if (!refused_.insert(scope).second) return;
    budgets_.policies.at(carriers_.at(scope)).problem = {Problem::Kind::kKeyNesting, Key::kConcurrencyKey,
                                                         "a template's concurrency key " + what, fix};
  }

  const Run& run_;
  Budgets& budgets_;
  // For each scope, the first template whose key it holds.
  std::map<NodeId, NodeId> carriers_;
  std::set<NodeId> refused_;
};

}  // namespace

void place_keys(const Run& run, const std::function<NodeId(NodeId)>& around_gangs, Budgets& budgets) {
  KeyPlacer placer(run, budgets);
  for (const auto& [id, policy] : budgets.policies) {
    if (policy.concurrency_key.empty() || policy.undecided || policy.problem || run[id].exit) continue;
    const ConcurrencyKey key{policy.concurrency_key, policy.concurrency_limit, policy.on_conflict};
    if (id == kRoot) {
      budgets.keys.emplace(kRoot, key);
    } else {
      placer.add(id, around_gangs(id), key);
    }
  }
  placer.finish();
}

bool has_run_key(const Run& run, const Budgets& budgets) {
  return budgets.keys.contains(kRoot) || run.settings.find(Key::kConcurrencyKey) != nullptr;
}

bool has_keys_ahead(const Run& run, const Budgets& budgets) {
  const auto may_have_key = [](const Node& node) {
    if (has_ended(node.progress) || node.exit) return false;
    if (!node.spec) return node.incomplete || (node.kind == Node::Kind::kOther && !node.delegated);
    return node.incomplete || node.spec->open_keys || node.spec->settings.find(Key::kConcurrencyKey) != nullptr;
  };
  return budgets.policies.at(kRoot).undecided || std::ranges::any_of(run.nodes, may_have_key);
}

bool is_within(std::string_view path, std::string_view scope) {
  if (!path.starts_with(scope)) return false;
  // A name ends where one of these begins.
  constexpr std::string_view kSeparators = "./([";
  return scope.empty() || path == scope || kSeparators.find(scope.back()) != std::string_view::npos ||
         kSeparators.find(path[scope.size()]) != std::string_view::npos;
}

}  // namespace gangway
