#include "webhooks/maker.h"

#include <algorithm>

#include "core/claims/budgets.h"
#include "core/claims/maker.h"

namespace gangway::webhooks {
namespace {

// Anyone can write an owner reference, so it counts only while the owner has a step that is there to start something.
std::vector<NodeId> possible_steps(const Creator& creator) {
  if (creator.pod) return {creator.step};
  const Run& run = *creator.run;
  if (run.status_offloaded) return {kRoot};
  std::vector<NodeId> steps;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const Node& node = run[id];
    const bool launches =
        node.kind == Node::Kind::kStep && node.spec->launcher && node.progress != Progress::kNotStarted;
    if ((launches || node.delegated) && !has_ended(node.progress)) steps.push_back(id);
  }
  return steps;
}

}  // namespace

Creator find_creator(const ReviewRequest& request, const Cache& cache) {
  for (const JsonView uid : request.user["extra"]["authentication.kubernetes.io/pod-uid"].items()) {
    const Pod* pod = cache.find_pod(uid.text());
    if (pod == nullptr || !pod->managed || pod->origin.run->ns != request.ns) continue;
    const auto run = cache.share_run(run_key(*pod->origin.run));
    return {run, *pod, run ? std::max(kRoot, run->locate(pod->origin.path).node) : kRoot};
  }
  const JsonView metadata = request.object["metadata"];
  for (const JsonView owner : metadata["ownerReferences"].items()) {
    // A custom task of Tekton's is no run, and hands on the labels that name its own.
    const JsonView uid =
        owner["kind"].str() == "CustomRun" ? metadata["labels"]["tekton.dev/pipelineRunUID"] : owner["uid"];
    if (const auto run = cache.share_run(run_key({.ns = std::string(request.ns), .uid = uid.text()}))) return {run};
  }
  return {};
}

std::string maker_mark(const ReviewRequest& request, const CacheReader& reader, const Site& site) {
  const Creator creator = reader.briefly([&](const Cache& cache) { return find_creator(request, cache); });
  if (creator.run == nullptr || creator.run->ended) return "";
  reader.require_time_for(*creator.run);
  const auto steps = possible_steps(creator);
  if (steps.empty()) return "";
  // What the maker has on loan, it lends on.
  Maker maker{creator.run->ref.uid, read_maker(creator.run->maker).slots};
  const Budgets budgets = find_budgets(*creator.run, site);
  NodeId around = steps.front();
  for (const NodeId step : steps) {
    while (!creator.run->contains(around, step)) around = (*creator.run)[around].parent;
    for (const Claim* claim : budgets_around(budgets, step)) {
      const auto& budget = std::get<Budget>(claim->demand);
      for (const auto& slot : budget.slots) maker.slots.try_emplace(slot.first, (*creator.run)[budget.scope].path);
    }
  }
  maker.step = creator.pod ? creator.pod->origin.path : (*creator.run)[around].path;
  maker.exit = creator.pod ? creator.pod->origin.exit : (*creator.run)[around].exit;
  return write_maker(maker);
}

}  // namespace gangway::webhooks
