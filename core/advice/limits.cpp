// Gangs against `parallelism`, which counts gated pods too.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/advice/checks.h"
#include "core/advice/overlap.h"

namespace gangway {
namespace {

struct Limit {
  int pods = 0;
  // The graph that has it, or the root for the run's.
  NodeId node = kRoot;
  std::string path;
  // Where the limit stands, if that is in another object than the one at `path`.
  std::string elsewhere;
  std::vector<const GangOutline*> gangs;
};

// The most pods that gangs inside `graph` can have at once while each lacks a member. `short_of` has each gang's share.
Amount half_made(const Run& run, NodeId graph, const std::map<NodeId, Amount>& short_of, int limit) {
  std::vector<WeightedTask> tasks;
  std::vector<Amount> shares;
  for (const NodeId child : run[graph].children) {
    const auto first = std::ssize(shares);
    if (const auto own = short_of.find(child); own != short_of.end()) shares.push_back(own->second);
    for (const NodeId item : run.items_of(child)) {
      if (run[item].kind != Node::Kind::kGraph) continue;
      const Amount share = half_made(run, item, short_of, limit);
      // An open loop has as many items as may run at once.
      const int items = run[graph].spec ? run[graph].spec->parallelism.value_or(limit) : limit;
      shares.push_back(std::min<Amount>(limit, run[child].open ? share * items : share));
    }
    WeightedTask& task = tasks.emplace_back();
    task.weight = std::accumulate(shares.begin() + first, shares.end(), Amount{0});
    task.after = earlier_siblings(run, child);
  }
  return std::min<Amount>(heaviest_under_limit(run[graph], tasks, std::move(shares)), limit);
}

void check_limit(const Run& run, const Limit& limit, Findings& found) {
  std::map<NodeId, Amount> short_of;
  for (const GangOutline* gang : limit.gangs) {
    if (gang->together > limit.pods) {
      const bool certain = gang->policy.gang_size || (!gang->conditional && !gang->open);
      found.push_back({certain ? Severity::kError : Severity::kWarning, "gang-too-wide", limit.path,
                       fmt::format("{} needs {}{} pods at once, but parallelism is {}", gang->title,
                                   certain ? "" : "up to ", *gang->together, limit.pods),
                       fmt::format("raise it{} to {}, or set gangway.dev/gang-min", limit.elsewhere, *gang->together)});
      return;
    }
    if (gang->together) {
      short_of[gang->anchor] += *gang->together - 1;
    } else {
      found.push_back({Severity::kNote, "gang-too-wide", limit.path,
                       fmt::format("{} fails if it turns out to have more than {} members", gang->title, limit.pods),
                       "keep its list that short"});
    }
  }
  if (half_made(run, limit.node, short_of, limit.pods) < limit.pods) return;
  found.push_back(
      {Severity::kWarning, "gangs-fill-limit", limit.path,
       fmt::format("half-made gangs can take all {} places between them, and then one must give way or fail",
                   limit.pods),
       "limit the template around the gangs instead"});
}

}  // namespace

void check_limits(const Subject& subject, Findings& found) {
  const Run& run = subject.run;
  std::map<NodeId, Limit> limits;
  const auto enter = [&](NodeId node, std::optional<int> pods, const GangOutline& gang) {
    if (!pods) return;
    const auto [entry, fresh] = limits.try_emplace(node, Limit{*pods, node});
    if (fresh && node != kRoot && run[node].spec->pointer.empty()) {
      entry->second.path = subject.template_path(node);
      entry->second.elsewhere = " in the referenced template " + run[node].spec->name;
    } else if (fresh) {
      // The run's own limit stands beside its templates.
      const auto holder = subject.template_path(node == kRoot ? gang.anchor : node);
      entry->second.path =
          (node == kRoot ? holder.substr(0, holder.rfind('.', holder.find('['))) : holder) + ".parallelism";
    }
    entry->second.gangs.push_back(&gang);
  };
  for (const GangOutline& gang : subject.outline.gangs) {
    enter(kRoot, run.parallelism, gang);
    // A graph's limit counts its own children, and nothing inside them.
    if (const NodeId graph = run[gang.anchor].parent; run[graph].spec) enter(graph, run[graph].spec->parallelism, gang);
  }
  for (const auto& [node, limit] : limits) check_limit(run, limit, found);
}

}  // namespace gangway
