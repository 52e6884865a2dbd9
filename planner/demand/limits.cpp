#include "planner/demand/limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::planner {
namespace {

using Gangs = std::vector<const HalfMade*>;

Time since(const HalfMade& gang) { return first_created(pods_of(gang.waiting), Time()); }

const HalfMade& youngest(const Gangs& gangs) {
  return *std::ranges::max(gangs, {}, [](const HalfMade* gang) { return std::pair(since(*gang), gang->claim->id); });
}

Decision fail(const HalfMade& gang, bool alone, const std::string& limit) {
  const auto& title = gang.claim->title;
  const auto why =
      alone
          ? fmt::format("{} is wider than {} allows; raise the limit or set {}", title, limit, key_name(Key::kGangMin))
          : fmt::format(
                "half-made gangs fill {} between them, and {} is the youngest; raise the limit, or move it to "
                "the template around the gangs",
                limit, title);
  return refuse(gang.waiting, why);
}

// Daemons that will run for as long as any of these gangs waits.
std::size_t lasting_daemons(const View& view, const Gangs& gangs) {
  const Run& run = view.run;
  return static_cast<std::size_t>(std::ranges::count_if(view.claims, [&](const Claim& claim) {
    const Step& step = steps_of(claim).front();
    if (!step.pod->running() || step.at.node == kRoot || !run[step.at.node].spec->daemon) return false;
    const NodeId graph = run.enclosing(step.at.node, Node::Kind::kGraph);
    return std::ranges::any_of(gangs, [&](const HalfMade* gang) { return run.contains(graph, gang->missing.front()); });
  }));
}

Decision check_run_limit(const View& view, const Gangs& gangs) {
  if (!view.run.parallelism) return {};
  std::size_t used = lasting_daemons(view, gangs);
  for (const HalfMade* gang : gangs) used += gang->waiting.size();
  if (used < static_cast<std::size_t>(*view.run.parallelism)) return {};
  return fail(youngest(gangs), gangs.size() == 1, fmt::format("the run's parallelism of {}", *view.run.parallelism));
}

// The graph's child, or its loop's item, that `id` is in.
NodeId child_around(const Run& run, NodeId graph, NodeId id) {
  while (run.enclosing(id, Node::Kind::kGraph) != graph) id = run.enclosing(id, Node::Kind::kGraph);
  return id;
}

Decision check_graph_limits(const View& view, const Gangs& gangs) {
  const Run& run = view.run;
  // A gang's members are children of one graph, or are inside them.
  std::map<NodeId, Gangs> by_graph;
  for (const HalfMade* gang : gangs) {
    const NodeId graph = run[std::get<Members>(gang->claim->demand).anchor].parent;
    if (!run[graph].spec || !run[graph].spec->parallelism) continue;
    const auto is_shut_out = [&](NodeId id) {
      return run[child_around(run, graph, id)].progress == Progress::kNotStarted;
    };
    if (std::ranges::any_of(gang->missing, is_shut_out)) by_graph[graph].push_back(gang);
  }
  Decision decision;
  for (const auto& [graph, rivals] : by_graph) {
    std::set<NodeId> children;
    for (const HalfMade* gang : rivals) {
      for (const Step& step : gang->waiting) children.insert(child_around(run, graph, step.at.node));
    }
    const Template& spec = *run[graph].spec;
    if (std::ssize(children) < spec.parallelism) continue;
    decision += fail(youngest(rivals), rivals.size() == 1,
                     fmt::format("template {}'s parallelism of {}", spec.name, spec.parallelism.value_or(0)));
  }
  return decision;
}

const Lock* awaited_lock(const Run& run, const HalfMade& gang) {
  for (NodeId id : gang.missing) {
    for (; id != kRoot; id = run[id].parent) {
      if (const auto& lock = run[id].awaited_lock) return &*lock;
    }
  }
  return nullptr;
}

Limits check_locks(const View& view, const Gangs& gangs) {
  Limits limits;
  std::vector<std::pair<const HalfMade*, const Lock*>> waiters;
  for (const HalfMade* gang : gangs) {
    const Lock* lock = awaited_lock(view.run, *gang);
    if (lock == nullptr) continue;
    std::set<NodeId> holders;
    for (const Step& step : gang->waiting) {
      for (NodeId id = step.at.node; id != kRoot; id = view.run[id].parent) {
        if (std::ranges::count(view.run[id].held_locks, lock->name) > 0) holders.insert(id);
      }
    }
    if (holders.empty()) continue;
    limits.shares.push_back({lock->name, static_cast<int>(holders.size()), since(*gang), gang->claim->id});
    waiters.emplace_back(gang, lock);
  }
  std::vector<LockShare> shares = view.snapshot.other_shares;
  shares.insert(shares.end(), limits.shares.begin(), limits.shares.end());
  for (const auto& [gang, lock] : waiters) {
    int permits = 0;
    int rivals = 0;
    bool is_youngest = true;
    for (const LockShare& share : shares) {
      if (share.lock != lock->name) continue;
      permits += share.permits;
      ++rivals;
      is_youngest &= std::pair(share.since, share.gang) <= std::pair(since(*gang), gang->claim->id);
    }
    if (permits >= lock->size && is_youngest)
      limits.decision += fail(*gang, rivals == 1, fmt::format("lock {}, with a limit of {},", lock->name, lock->size));
  }
  return limits;
}

}  // namespace

Limits check_limits(const View& view, std::span<const HalfMade> half_made) {
  if (half_made.empty() || view.run.status_offloaded) return {};
  Gangs gangs;
  for (const HalfMade& gang : half_made) gangs.push_back(&gang);
  Decision decision = check_run_limit(view, gangs);
  decision += check_graph_limits(view, gangs);
  Limits of_locks = check_locks(view, gangs);
  decision += std::move(of_locks.decision);
  return {std::move(decision), std::move(of_locks.shares)};
}

}  // namespace gangway::planner
