#include "core/planner/demand/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/model/kubernetes/resource_quota.h"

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

// Daemons that will run for as long as the gang waits.
std::size_t lasting_daemons(const View& view, const HalfMade& gang) {
  const Run& run = view.run;
  return static_cast<std::size_t>(std::ranges::count_if(view.claims, [&](const Claim& claim) {
    const Step& step = steps_of(claim).front();
    if (!step.pod->running() || step.at.node == kRoot || !run[step.at.node].spec->daemon) return false;
    const NodeId graph = run.enclosing(step.at.node, Node::Kind::kGraph);
    return run.contains(graph, gang.missing.front());
  }));
}

Decision check_run_limit(const View& view, const Gangs& gangs) {
  Decision decision;
  for (const HalfMade* gang : gangs) {
    if (view.run.parallelism &&
        std::cmp_greater_equal(gang->waiting.size() + lasting_daemons(view, *gang), *view.run.parallelism))
      decision += fail(*gang, true, fmt::format("the run's parallelism of {}", *view.run.parallelism));
  }
  return decision;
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

Decision check_locks(const View& view, const Gangs& gangs) {
  Decision decision;
  for (const HalfMade* gang : gangs) {
    const Lock* lock = awaited_lock(view.run, *gang);
    if (lock == nullptr) continue;
    std::set<NodeId> holders;
    for (const Step& step : gang->waiting) {
      for (NodeId id = step.at.node; id != kRoot; id = view.run[id].parent) {
        if (std::ranges::count(view.run[id].held_locks, lock->name) > 0) holders.insert(id);
      }
    }
    if (std::ssize(holders) >= lock->size)
      decision += fail(*gang, true, fmt::format("lock {}, with a limit of {},", lock->name, lock->size));
  }
  return decision;
}

// The refusal says what a member of that template takes. Of any other, only its requests are known.
Shortage measure(const View& view, const HalfMade& gang, NodeId refused, std::string_view resource, Amount each) {
  const Run& run = view.run;
  const bool counts_pods = resource == "pods" || resource == "count/pods";
  const auto is_alike = [&](NodeId id) { return counts_pods || run[id].spec == run[refused].spec; };
  for (const std::string_view prefix : {"requests.", "limits."}) {
    if (resource.starts_with(prefix)) resource.remove_prefix(prefix.size());
  }
  Shortage shortage{.each = each};
  for (const auto& [pod, at] : gang.waiting)
    shortage.held = std::min(
        kMostAmount, shortage.held + (is_alike(at.node) ? each : amount_of(pod->traits->shape.requests, resource)));
  shortage.whole = shortage.held;
  for (const NodeId id : gang.missing)
    shortage.whole = std::min(kMostAmount, shortage.whole + (is_alike(id) ? each : 0));
  return shortage;
}

Decision check_resource_quotas(const View& view, const Gangs& gangs) {
  Decision decision;
  for (const HalfMade* gang : gangs) {
    for (const Shortage& shortage : shortages_of(view, *gang)) {
      if (shortage.whole > shortage.limit) decision += fail(*gang, true, shortage.title + ",");
    }
  }
  return decision;
}

}  // namespace

std::vector<Shortage> shortages_of(const View& view, const HalfMade& gang) {
  std::vector<Shortage> shortages;
  for (const NodeId id : gang.missing) {
    const auto refusal = read_quota_refusal(view.run[id].message);
    if (!refusal) continue;
    for (const auto& [resource, each] : refusal->requested) {
      Shortage& shortage = shortages.emplace_back(measure(view, gang, id, resource, each));
      shortage.limit = amount_of(refusal->limited, resource);
      shortage.title = fmt::format("ResourceQuota {}, with a limit of {} {}", refusal->quota,
                                   describe_quantity(shortage.limit), resource);
    }
    break;
  }
  return shortages;
}

Decision check_limits(const View& view, std::span<const HalfMade> half_made) {
  if (half_made.empty() || view.run.status_offloaded) return {};
  Gangs gangs;
  for (const HalfMade& gang : half_made) gangs.push_back(&gang);
  Decision decision;
  for (const auto check : {check_run_limit, check_graph_limits, check_locks, check_resource_quotas})
    decision += check(view, gangs);
  return decision;
}

}  // namespace gangway::planner
