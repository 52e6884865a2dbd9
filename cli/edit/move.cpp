#include "cli/edit/move.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/base/json_patch.h"
#include "core/claims/budget_terms.h"
#include "core/claims/budgets.h"
#include "core/engines/engines.h"

namespace gangway::cli {
namespace {

// Of a Policy or of QueueLabels.
const std::string& value_in(const auto& holder, Key key) {
  return key == Key::kQueue ? holder.queue : holder.priority_class;
}

bool is_at(const QueueLabels& labels, const Destination& destination) {
  return std::ranges::all_of(destination,
                             [&](const auto& entry) { return value_in(labels, entry.first) == entry.second; });
}

// A step or scope that will still be queued, with its pod if it has one.
struct Remaining {
  NodeId node;
  const Pod* pod = nullptr;
};

bool has_quota(const Pod& pod, const Cache& cache) {
  const Workload* workload = pod.enqueued ? cache.workload_of(pod) : nullptr;
  return !pod.gated || (pod.enqueued && !pod.queue_gated) || (workload != nullptr && workload->reserved);
}

std::vector<Remaining> remaining_of(const Run& run, const Snapshot& snapshot, const Cache& cache) {
  std::vector<Remaining> remaining;
  std::set<NodeId> with_pod;
  for (const Pod* pod : snapshot.pods) {
    if (!pod->live() || pod->origin.helper) continue;
    const Location at = run.locate(pod->origin.path);
    if (at.exact) with_pod.insert(at.node);
    if (!has_quota(*pod, cache)) remaining.push_back({std::max(at.node, kRoot), pod});
  }
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const Node& node = run[id];
    const bool queues = node.kind == Node::Kind::kStep || (node.spec && node.spec->is_scope());
    if (queues && node.progress <= Progress::kPending && !with_pod.contains(id)) remaining.push_back({id});
  }
  // A run whose steps cannot be read still has settings of its own.
  if (remaining.empty()) remaining.push_back({kRoot});
  return remaining;
}

// The field of the run's own manifest that beats its label.
std::string nearer_on_run(JsonView object, const Engine& engine, Key key, const std::string& wanted) {
  const auto name = key_name(key);
  for (const Mention& mention : engine.mentions(object)) {
    // Templates and tasks stand in lists.
    if (mention.path.find('[') != std::string::npos) continue;
    for (const char* map : {"annotations", "labels"}) {
      const auto value = mention.metadata[map][name].text();
      if (!value.empty() && value != wanted)
        return fmt::format("the run's {}.{}[{}] is \"{}\", and beats its label", mention.path, map, name, value);
    }
  }
  return fmt::format("the run takes {} from a setting that beats its label", name);
}

// The rule that decides is the one that, if it named `wanted`, would send the step there.
std::optional<std::string> enforced_rule(const Run& run, const Remaining& step, const Site& site, Key key,
                                         const std::string& wanted) {
  for (std::size_t index = 0; index < site.config.rules.size(); ++index) {
    const Rule& rule = site.config.rules[index];
    const Setting* setting = rule.set.find(key);
    if (!rule.enforce || setting == nullptr) continue;
    Config changed = site.config;
    changed.rules[index].set.set(key, wanted);
    if (value_in(step_policy(run, step.node, step.pod, {changed, site.ns, site.limits, site.queues}), key) != wanted)
      continue;
    return fmt::format("rules[{}] of Gangway's config enforces {}: {}", index, key_name(key),
                       setting->value.value_or(""));
  }
  return std::nullopt;
}

std::string nearer_on_template(const Run& run, NodeId step, Key key) {
  for (NodeId id = step; id != kNoNode; id = run[id].parent) {
    const Setting* setting = run[id].spec ? run[id].spec->settings.find(key) : nullptr;
    if (setting == nullptr) continue;
    return fmt::format("{} {} has its own {}{}", run.ref.kind == "Workflow" ? "template" : "task", run[id].spec->name,
                       key_name(key), setting->value ? ": " + *setting->value : "");
  }
  return fmt::format("step {} has its own {}", run[step].name, key_name(key));
}

std::optional<std::string> missing_from_cluster(Key key, const std::string& name, const std::string& ns,
                                                const ClusterView& cluster) {
  const Queues& queues = cluster.cache.queues();
  if (key == Key::kQueue) {
    if (cluster.unreadable.contains(Source::Role::kLocalQueue) || queues.find_local(ns, name) != nullptr) return {};
    return fmt::format("namespace {} has no LocalQueue {}", ns, name);
  }
  if (cluster.unreadable.contains(Source::Role::kWorkloadPriority) || queues.workload_priorities.contains(name))
    return {};
  return "there is no WorkloadPriorityClass " + name;
}

// What the loop would not move, or would refuse once it was there.
std::vector<std::string> immovable(const Run& run, const Snapshot& snapshot, const Destination& destination,
                                   const Cache& cache) {
  std::vector<std::string> found;
  for (const Pod* pod : snapshot.pods) {
    if (pod->live() && pod->in_authors_group && !has_quota(*pod, cache) && pod->enqueued &&
        !is_at(pod->queue_labels, destination))
      found.push_back(fmt::format("pod group {} was named by its author, and may have pods of other runs", pod->group));
  }
  if (!destination.contains(Key::kQueue)) return found;
  for (const Claim& claim : find_budgets(run, snapshot.site, snapshot.family.lent).claims) {
    const auto& budget = std::get<Budget>(claim.demand);
    const Workload* workload = cache.find_workload(run.ref.ns, claim.id);
    const bool is_over = std::ranges::all_of(budget.covers, [&](NodeId id) { return has_ended(run[id].progress); });
    if (!budget.is_reservation() || is_over || (workload != nullptr && workload->reserved)) continue;
    if (const auto why = objection_to(run, claim, snapshot.site))
      found.push_back(fmt::format("the {} would be refused: {}", claim.title, why->text()));
  }
  return found;
}

bool has_priority(const Workload& workload, const Destination& destination) {
  const auto wanted = destination.find(Key::kPriorityClass);
  return wanted == destination.end() || workload.has_class_of({.class_name = wanted->second});
}

// A slot stays in its slot-queue. A caller who cannot read every setting knows only that it must leave the run's queue.
bool is_slot_in_place(const Workload& slot, const Budgets& budgets, const std::string& former_queue,
                      const ClusterView& cluster) {
  const bool is_named = std::ranges::any_of(budgets.claims, [&](const Claim& claim) {
    return !std::get<Budget>(claim.demand).is_reservation() && claim.policy.queue == slot.queue;
  });
  return is_named || (!cluster.knows_settings() && slot.queue != former_queue);
}

}  // namespace

std::vector<std::string> obstacles_to_move(JsonView object, const RunKey& key, const Destination& destination,
                                           const ClusterView& cluster) {
  const Engine& engine = *find_kind(object["apiVersion"].str(), object["kind"].str()).value().engine;
  auto changed = nlohmann::json::parse(object.dump());
  for (const auto& [setting, wanted] : destination) changed["metadata"]["labels"][key_name(setting)] = wanted;
  JsonParser parser;
  const JsonView labelled = parser.parse(to_text(changed));
  const Run run = engine.read_run(labelled, cluster.cache);
  const Snapshot snapshot = cluster.cache.snapshot(key);
  const auto remaining = remaining_of(run, snapshot, cluster.cache);

  std::vector<std::string> obstacles;
  const auto add = [&](std::string text) {
    if (std::ranges::count(obstacles, text) == 0) obstacles.push_back(std::move(text));
  };
  for (const auto& [setting, wanted] : destination) {
    if (auto missing = missing_from_cluster(setting, wanted, run.ref.ns, cluster)) add(std::move(*missing));
    if (const Setting* own = run.settings.find(setting); own == nullptr || own->value != wanted) {
      add(nearer_on_run(labelled, engine, setting, wanted));
      continue;
    }
    for (const Remaining& step : remaining) {
      const Policy policy = step_policy(run, step.node, step.pod, snapshot.site);
      if (policy.skip || value_in(policy, setting) == wanted) continue;
      add(enforced_rule(run, step, snapshot.site, setting, wanted)
              .value_or(nearer_on_template(run, step.node, setting)));
    }
  }
  std::ranges::for_each(immovable(run, snapshot, destination, cluster.cache), add);
  return obstacles;
}

std::vector<std::string> yet_to_move(const RunKey& key, const Destination& destination, const std::string& former_queue,
                                     const ClusterView& cluster) {
  const Snapshot snapshot = cluster.cache.snapshot(key);
  const Budgets budgets = find_budgets(*snapshot.run, snapshot.site, snapshot.family.lent);
  std::vector<std::string> behind;
  std::set<const Workload*> of_pods;
  for (const Pod* pod : snapshot.pods) {
    // A pod that is not enqueued yet gets its labels when it is.
    if (!pod->live() || !pod->enqueued || has_quota(*pod, cluster.cache)) continue;
    of_pods.insert(cluster.cache.workload_of(*pod));
    if (!is_at(pod->queue_labels, destination)) behind.push_back("pod " + pod->name);
  }
  const auto queue = destination.find(Key::kQueue);
  for (const Workload* workload : snapshot.workloads) {
    const bool is_slot = workload->role == Workload::Role::kSlots;
    const bool follows = workload->role != Workload::Role::kPods || of_pods.contains(workload);
    if (!follows || !workload->open() || workload->reserved) continue;
    const bool in_place = queue == destination.end() || workload->queue == queue->second ||
                          (is_slot && is_slot_in_place(*workload, budgets, former_queue, cluster));
    if (!in_place || !has_priority(*workload, destination)) behind.push_back("Workload " + workload->name);
  }
  return behind;
}

}  // namespace gangway::cli
