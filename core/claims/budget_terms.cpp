#include "core/claims/budget_terms.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gangway {
namespace {

Problem cannot_reserve(std::string what, std::string fix = "use gangway.dev/admit: step or run for it") {
  return {Problem::Kind::kCannotReserve, Key::kAdmit, std::move(what), std::move(fix)};
}

struct QueuedStep {
  NodeId node;
  // nullopt if its WorkloadPriorityClass does not exist.
  std::optional<Priority> priority;
};

// One step for each template in each graph or loop, since those have the same settings.
void find_queued_steps(const Run& run, std::span<const NodeId> siblings, const Site& site,
                       std::vector<QueuedStep>& found) {
  std::set<const Template*> seen;
  for (const NodeId id : siblings) {
    const Node& node = run[id];
    if (node.progress == Progress::kSkipped) continue;
    find_queued_steps(run, node.children, site, found);
    if (node.kind != Node::Kind::kStep || node.spec->launcher || !seen.insert(node.spec.get()).second) continue;
    const Policy policy = step_policy(run, id, nullptr, site);
    const std::string& own = node.spec->pod_priority_class;
    if (!policy.skip && !policy.undecided)
      found.push_back({id, site.queues.priority_of(policy.priority_class, own.empty() ? run.pod_priority_class : own)});
  }
}

std::vector<QueuedStep> queued_steps(const Run& run, const Claim& budget, const Site& site) {
  std::vector<QueuedStep> found;
  find_queued_steps(run, std::get<Budget>(budget.demand).covers, site, found);
  return found;
}

}  // namespace

std::optional<Priority> budget_priority(const Run& run, const Claim& budget, const Site& site) {
  std::optional<Priority> highest;
  if (budget.policy.priority_class.empty() || budget.policy.priority_class == kDefaultPriorityClass) {
    for (const auto& [node, priority] : queued_steps(run, budget, site)) {
      // An exit handler may be urgent, which says nothing of the work before it.
      if (priority && !run[node].exit && (!highest || priority->value > highest->value)) highest = priority;
    }
  }
  return highest ? highest : site.queues.priority_of(budget.policy.priority_class, run.pod_priority_class);
}

std::map<std::string, std::string> provisioning_of(const Run& run, const Claim& reservation) {
  std::map<std::string, std::string> all;
  const auto& covers = std::get<Budget>(reservation.demand).covers;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const auto& spec = run[id].spec;
    if (run[id].kind != Node::Kind::kStep || spec->provisioning.empty()) continue;
    if (std::ranges::any_of(covers, [&](NodeId root) { return run.contains(root, id); }))
      all.insert(spec->provisioning.begin(), spec->provisioning.end());
  }
  return all;
}

std::optional<Problem> objection_to(const Run& run, const Claim& reservation, const Site& site) {
  const ClusterQueue* queue = site.queues.behind(run.ref.ns, reservation.policy.queue);
  if (queue != nullptr && site.queues.is_topology_aware(*queue)) {
    return cannot_reserve(
        fmt::format("queue {} is topology-aware, and Kueue cannot choose nodes for pods that are yet to come",
                    reservation.policy.queue));
  }
  const auto steps = queued_steps(run, reservation, site);
  for (const auto& [node, priority] : steps) {
    if (auto why = objection_to("step " + run[node].name, run[node].spec->shape)) return why;
    const auto& [first, firsts] = steps.front();
    if (!priority || !firsts || priority->value == firsts->value) continue;
    return cannot_reserve(
        fmt::format("steps {} and {} have the priorities {} and {}, and a reservation has one", run[first].name,
                    run[node].name, firsts->value, priority->value),
        fmt::format("give them the same priorityClassName, or set {} on the run", key_name(Key::kPriorityClass)));
  }
  return std::nullopt;
}

std::optional<Problem> objection_to(std::string_view subject, const Shape& shape) {
  if (shape.claims_devices)
    return cannot_reserve(fmt::format("{} has resourceClaims, whose devices a reservation cannot hold", subject));
  if (shape.wants_topology)
    return cannot_reserve(fmt::format("{} asks Kueue for a topology, which a reservation cannot hold", subject));
  return std::nullopt;
}

}  // namespace gangway
