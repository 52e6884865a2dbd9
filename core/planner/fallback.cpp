#include "core/planner/fallback.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/coordinator/line/room.h"
#include "core/planner/lost_attempts.h"

namespace gangway::planner {
namespace {

std::vector<PodSet> authored_sets(std::span<const PodSet> sets) {
  std::vector<PodSet> authored;
  authored.reserve(sets.size());
  for (const PodSet& set : sets) authored.push_back({as_authored(set.shape), set.count});
  return authored;
}

// What a queue could give some pods if nobody else held anything, less the flavors that are taken out.
class Capacity {
 public:
  Capacity(const Queues& queues, const std::string& cluster_queue, std::span<const PodSet> sets)
      : queues_(&queues),
        queue_(&queues.cluster.at(cluster_queue)),
        free_(line::room_in(queues, Usage(), cluster_queue).free) {
    // Kueue gives a flavor with a topology to the pods that it places, and only to those.
    const bool places_all = queues.is_topology_aware(*queue_);
    for (const auto& [name, flavor] : queues.flavors) {
      const auto is_mismatch = [&, is_aware = flavor.topology_aware](const PodSet& set) {
        return is_aware != (places_all || set.shape.wants_topology);
      };
      if (std::ranges::any_of(sets, is_mismatch)) take_out(name);
    }
  }

  void take_out(std::string_view flavor) {
    std::erase_if(free_, [&](const auto& entry) { return split_flavored(entry.first).first == flavor; });
  }

  [[nodiscard]] bool fits(std::span<const PodSet> sets) const {
    const auto need = line::need_in(*queues_, *queue_, sets);
    return need && need->fit(free_);
  }

  [[nodiscard]] std::set<std::string> flavors_open_to(std::span<const PodSet> sets) const {
    std::set<std::string> names;
    for (const auto& [resource, amount] : line::need_in(*queues_, *queue_, sets).value_or(line::Need()).reach())
      names.emplace(split_flavored(resource).first);
    return names;
  }

 private:
  const Queues* queues_;
  const ClusterQueue* queue_;
  Resources free_;
};

std::optional<Capacity> capacity_for(const View& view, const Claim& claim, std::span<const PodSet> sets) {
  const Queues& queues = view.snapshot.queues;
  if (queues.behind(view.run.ref.ns, claim.policy.queue) == nullptr) return std::nullopt;
  return Capacity(queues, queues.find_local(view.run.ref.ns, claim.policy.queue)->cluster_queue, sets);
}

// Of the flavor's labels, the one that rules out the fewest others. nullopt if the pods could do without none.
std::optional<NodeLabel> label_that_rules_out(const Flavor& flavor, const std::vector<PodSet>& sets,
                                              const Capacity& elsewhere) {
  std::optional<NodeLabel> best;
  std::size_t most = 0;
  for (const auto& label : flavor.additions.node_selector) {
    // Kueue would admit such a pod to a flavor that lacks the key, and no node would take it.
    const auto demands_it = [&](const PodSet& set) { return demands_node_label(set.shape, label); };
    const auto narrowed = Fallback{.labels = {label}}.narrow(sets);
    if (std::ranges::any_of(sets, demands_it) || !elsewhere.fits(narrowed)) continue;
    const std::size_t open = elsewhere.flavors_open_to(narrowed).size();
    if (open > most) best = label;
    most = std::max(most, open);
  }
  return best;
}

}  // namespace

std::vector<PodSet> Fallback::narrow(std::vector<PodSet> sets) const {
  for (PodSet& set : sets) set.shape = without_nodes(std::move(set.shape), labels);
  return sets;
}

Fallback fallback_of(const View& view, const Claim& claim, std::span<const PodSet> sets) {
  const auto left = flavors_left_by(view, claim);
  auto capacity = left.empty() ? std::nullopt : capacity_for(view, claim, sets);
  Fallback fallback;
  if (!capacity) return fallback;
  const std::vector<PodSet> authored = authored_sets(sets);
  for (const auto* entry : left) {
    const auto flavor = view.snapshot.queues.flavors.find(entry->first);
    if (flavor == view.snapshot.queues.flavors.end()) continue;
    Capacity elsewhere = *capacity;
    elsewhere.take_out(entry->first);
    if (const auto narrowed = fallback.narrow(authored); elsewhere.flavors_open_to(narrowed).contains(entry->first)) {
      // Nothing rules out a flavor without labels, but those that were left before it can have their turn again.
      if (flavor->second.additions.node_selector.empty()) break;
      const auto label = label_that_rules_out(flavor->second, narrowed, elsewhere);
      if (!label) continue;
      fallback.labels.push_back(*label);
    }
    capacity = std::move(elsewhere);
    fallback.flavors.push_back(entry->first);
    fallback.attempts += static_cast<int>(entry->second.attempts.size());
  }
  return fallback;
}

Fallback fallback_of(const View& view, const Claim& claim, const Pods& pods, const std::string& group) {
  const auto has_its_flavors = [](const Pod* pod) { return !pod->queue_gated; };
  if (view.run.ledger.flavors.empty() || std::ranges::any_of(view.group(group), has_its_flavors)) return {};
  return fallback_of(view, claim, sets_of(pods));
}

bool are_stranded(const View& view, const Claim& claim, const Pods& pods) {
  const auto is_waiting_narrowed = [&](const Pod* pod) {
    const Workload* workload = is_narrowed(pod->traits->shape) && pod->queue_gated ? view.workload_of(*pod) : nullptr;
    return workload != nullptr && !workload->reserved;
  };
  if (std::ranges::none_of(pods, is_waiting_narrowed)) return false;
  const std::vector<PodSet> sets = sets_of(pods);
  const auto capacity = capacity_for(view, claim, sets);
  return capacity && !capacity->fits(sets) && capacity->fits(authored_sets(sets));
}

Decision announce_fallback(const Claim& claim, std::span<const std::string> flavors) {
  Decision decision;
  if (flavors.empty()) return decision;
  const auto note = fmt::format("{}: has lost too many attempts on flavor {}, and asks for another; see {}",
                                claim.title, fmt::join(flavors, " and "), key_name(Key::kFallbackAfter));
  return decision += action::RecordEvent{"FellBack", note, true, flavors_key_of(claim) + note};
}

}  // namespace gangway::planner
