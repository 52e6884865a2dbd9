#include "core/planner/demand/limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/kubernetes/resource_quota.h"

namespace gangway::planner {
namespace {

using Gangs = std::vector<const HalfMade*>;

constexpr Duration kPatienceWithOthers = std::chrono::minutes(5);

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

// The half-made gangs, of all runs, that hold a part of one limit.
struct Rivals {
  int count = 0;
  Amount permits = 0;
  int pods = 0;
  // The gang that they were counted for is the youngest of them.
  bool is_youngest = true;
};

Rivals rivals_of(const View& view, const std::vector<LockShare>& own, const LockShare& gang) {
  Rivals rivals;
  for (const auto* shares : {&own, &view.snapshot.shared.shares}) {
    for (const LockShare& share : *shares) {
      if (share.kind != LockShare::Kind::kHalfMadeGang || share.lock != gang.lock) continue;
      ++rivals.count;
      rivals.permits = std::min(kMostAmount, rivals.permits + share.permits);
      rivals.pods += share.pods;
      rivals.is_youngest &= std::tie(share.since, share.who) <= std::tie(gang.since, gang.who);
    }
  }
  return rivals;
}

LockShare share_of(const HalfMade& gang, std::string lock, Amount permits) {
  return {.lock = std::move(lock),
          .since = since(gang),
          .who = gang.claim->id,
          .permits = permits,
          .pods = static_cast<int>(gang.waiting.size())};
}

Decision check_locks(const View& view, const Gangs& gangs) {
  Decision decision;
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
    decision.shares.push_back(share_of(*gang, lock->name, std::ssize(holders)));
    waiters.emplace_back(gang, lock);
  }
  for (std::size_t i = 0; i < waiters.size(); ++i) {
    const auto& [gang, lock] = waiters[i];
    const Rivals rivals = rivals_of(view, decision.shares, decision.shares[i]);
    if (rivals.permits >= lock->size && rivals.is_youngest)
      decision += fail(*gang, rivals.count == 1, fmt::format("lock {}, with a limit of {},", lock->name, lock->size));
  }
  return decision;
}

// One resource of a ResourceQuota, for which a member of the gang is refused.
struct Shortage {
  const HalfMade* gang;
  std::string title;
  // What the member that was refused takes.
  Amount each = 0;
  // The least that the gang's pods take now, and that it takes once it is whole.
  Amount held = 0;
  Amount whole = 0;
  Amount limit = 0;
};

// The refusal says what a member of that template takes. Of any other, only its requests are known.
Shortage measure(const View& view, const HalfMade& gang, NodeId refused, std::string_view resource, Amount each) {
  const Run& run = view.run;
  const bool counts_pods = resource == "pods" || resource == "count/pods";
  const auto is_alike = [&](NodeId id) { return counts_pods || run[id].spec == run[refused].spec; };
  for (const std::string_view prefix : {"requests.", "limits."}) {
    if (resource.starts_with(prefix)) resource.remove_prefix(prefix.size());
  }
  Shortage shortage{.gang = &gang, .each = each};
  for (const auto& [pod, at] : gang.waiting)
    shortage.held =
        std::min(kMostAmount, shortage.held + (is_alike(at.node) ? each : amount_of(pod->shape.requests, resource)));
  shortage.whole = shortage.held;
  for (const NodeId id : gang.missing)
    shortage.whole = std::min(kMostAmount, shortage.whole + (is_alike(id) ? each : 0));
  return shortage;
}

std::vector<Shortage> find_shortages(const View& view, const Gangs& gangs) {
  std::vector<Shortage> shortages;
  for (const HalfMade* gang : gangs) {
    for (const NodeId id : gang->missing) {
      const auto refusal = read_quota_refusal(view.run[id].message);
      if (!refusal) continue;
      for (const auto& [resource, each] : refusal->requested) {
        Shortage& shortage = shortages.emplace_back(measure(view, *gang, id, resource, each));
        shortage.limit = amount_of(refusal->limited, resource);
        shortage.title = fmt::format("ResourceQuota {}, with a limit of {} {},", refusal->quota,
                                     describe_quantity(shortage.limit), resource);
      }
      break;
    }
  }
  return shortages;
}

Decision check_resource_quotas(const View& view, const Gangs& gangs) {
  Decision decision;
  const auto shortages = find_shortages(view, gangs);
  for (const Shortage& shortage : shortages)
    decision.shares.push_back(share_of(*shortage.gang, view.run.ref.ns + " " + shortage.title, shortage.held));
  for (std::size_t i = 0; i < shortages.size(); ++i) {
    const Shortage& shortage = shortages[i];
    const HalfMade& gang = *shortage.gang;
    const Rivals rivals = rivals_of(view, decision.shares, decision.shares[i]);
    if (shortage.whole > shortage.limit) {
      decision += fail(gang, true, shortage.title);
    } else if (rivals.count > 1 && rivals.is_youngest) {
      // What is left of the quota is then held by pods that are no workflow's, and that may never end.
      const bool no_step_will_end = rivals.pods >= view.snapshot.pods_in_namespace;
      const Time patience = std::ranges::max(pods_of(gang.waiting), {}, &Pod::created)->created + kPatienceWithOthers;
      if (rivals.permits + shortage.each > shortage.limit || (no_step_will_end && view.now >= patience)) {
        decision += fail(gang, false, shortage.title);
      } else {
        decision.wake_at(std::max(patience, view.now + kEnginePasses));
      }
    }
  }
  return decision;
}

}  // namespace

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
