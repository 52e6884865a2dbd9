// The doctor's checks of what an administrator has set up around Gangway, and that needs a setting to go with it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "cli/doctor/doctor.h"
#include "cli/doctor/doctor_configs.h"

namespace gangway::cli {
namespace {

// A ResourceQuota's `cpu` means `requests.cpu`.
std::string quota_key(std::string_view key) {
  const bool is_short = key == "cpu" || key == "memory" || key == "ephemeral-storage" || key.starts_with("hugepages-");
  return fmt::format("{}{}", is_short ? "requests." : "", key);
}

bool counts_pods(const std::string& key) {
  return key == "pods" || key == "count/pods" || key.starts_with("limits.") ||
         (key.starts_with("requests.") && key != "requests.storage");
}

// What a container with these `resources` states, in a quota's words. A limit stands in for a missing request.
Names stated_by(JsonView resources) {
  Names stated;
  for (const auto request : resources["requests"].members()) stated.insert(fmt::format("requests.{}", request.key));
  for (const auto limit : resources["limits"].members())
    stated.insert({fmt::format("requests.{}", limit.key), fmt::format("limits.{}", limit.key)});
  return stated;
}

// The API server has filled in a stored LimitRange's defaults from its bounds.
Names stated_by_limit_ranges(const Facts& facts, std::string_view ns) {
  Names stated;
  for (const JsonView range : facts.limit_ranges.items) {
    if (range["metadata"]["namespace"].str() != ns) continue;
    for (const JsonView item : range["spec"]["limits"].items()) {
      for (const auto request : item["defaultRequest"].members())
        stated.insert(fmt::format("requests.{}", request.key));
      for (const auto limit : item["default"].members()) stated.insert(fmt::format("limits.{}", limit.key));
    }
  }
  return stated;
}

// The containers that an engine adds to each step's pod.
struct EngineContainers {
  std::string_view name;
  std::string_view setting;
  const Objects& config;
  Names stated;
};

// Of the containers that Tekton adds, what every one states.
Names stated_by_tekton(const Facts& facts) {
  JsonParser parser;
  const JsonView given = tekton_setting(facts, "config-defaults", "default-container-resource-requirements", parser);
  const auto stated_for = [&](const char* container) {
    return stated_by(given[given[container] ? container : "default"]);
  };
  Names stated = stated_for("prepare");
  for (const char* container : {"place-scripts", "working-dir-initializer"})
    std::erase_if(stated, [others = stated_for(container)](const auto& key) { return !others.contains(key); });
  return stated;
}

std::vector<EngineContainers> engine_containers(const Facts& facts) {
  std::vector<EngineContainers> all;
  JsonParser parser;
  if (serves(facts.cluster, "Workflow")) {
    all.push_back({"Argo's executor", "executor.resources in Argo's ConfigMap", facts.argo_config,
                   stated_by(argo_executor(facts, parser)["resources"])});
  }
  if (serves(facts.cluster, "TaskRun")) {
    all.push_back({"Tekton's init containers", "default-container-resource-requirements in Tekton's config-defaults",
                   facts.tekton_config, stated_by_tekton(facts)});
  }
  return all;
}

void check_resource_quota(JsonView quota, std::span<const EngineContainers> engines, const Facts& facts,
                          Findings& found) {
  const std::string where = "ResourceQuota " + object_key(quota);
  Names keys;
  for (const auto entry : quota["spec"]["hard"].members()) keys.insert(quota_key(entry.key));
  std::erase_if(keys, std::not_fn(counts_pods));
  if (keys.empty()) return;
  const bool scoped = quota["spec"]["scopes"].size() > 0 || quota["spec"]["scopeSelector"];
  const Severity severity = scoped ? Severity::kNote : Severity::kWarning;
  const std::string_view condition = scoped ? "if steps are in its scopes, " : "";
  found.push_back({severity, "quota-counts-waiting-pods", where,
                   fmt::format("{}pods that wait in a queue count against its {}, so they can keep other pods from "
                               "being made, and a gang from being whole",
                               condition, fmt::join(keys, ", ")),
                   "set those limits in the ClusterQueue and remove them from spec.hard, or leave room there for all "
                   "that may wait"});

  if (!facts.limit_ranges.failure.empty()) return;
  const Names defaults = stated_by_limit_ranges(facts, quota["metadata"]["namespace"].str());
  for (const EngineContainers& engine : engines) {
    // Kubernetes insists on these four alone.
    Names lacking{"limits.cpu", "limits.memory", "requests.cpu", "requests.memory"};
    std::erase_if(lacking, [&](const auto& key) {
      return !keys.contains(key) || defaults.contains(key) || engine.stated.contains(key);
    });
    if (lacking.empty()) continue;
    if (!engine.config.failure.empty()) {
      found.push_back(unknown(fmt::format("{} against {}", engine.name, where), engine.config.failure));
      continue;
    }
    found.push_back(
        {severity, "quota-refuses-engine", where,
         fmt::format("{}it refuses a step's pod unless every container states {}, and nothing sets that for {}",
                     condition, fmt::join(lacking, ", "), engine.name),
         fmt::format("add a LimitRange with defaults to the namespace, or set {}", engine.setting)});
  }
}

void check_uncounted(JsonView resources, const Facts& facts, Findings& found) {
  const auto& declared = facts.cluster.cache.config().uncounted_resources;
  Names ignored;
  for (const JsonView prefix : resources["excludeResourcePrefixes"].items()) ignored.insert(prefix.text());
  for (const JsonView each : resources["transformations"].items()) {
    if (each["strategy"].str() == "Replace" && !each["outputs"][each["input"].str()])
      ignored.insert(each["input"].text());
  }
  std::erase_if(ignored, [&](const std::string& name) {
    return std::ranges::any_of(declared, [&](const std::string& prefix) { return name.starts_with(prefix); });
  });
  constexpr std::string_view kHarm = "so Gangway wrongly warns that a queue has no quota for it";
  if (!ignored.empty()) {
    found.push_back({Severity::kWarning, "uncounted-resources", "Kueue's config",
                     fmt::format("it excludes or renames {}, {}", fmt::join(ignored, ", "), kHarm),
                     fmt::format("add [{}] to uncountedResources in Gangway's config", fmt::join(ignored, ", "))});
  }
  if (resources["quotaCheckStrategy"].str() == "IgnoreUndeclared" && declared.empty()) {
    found.push_back(
        {Severity::kWarning, "undeclared-resources", "Kueue's config",
         fmt::format("with quotaCheckStrategy: IgnoreUndeclared a step may ask for any resource, {}", kHarm),
         "list the resources that the ClusterQueues leave out in uncountedResources in Gangway's config"});
  }
}

void check_executor(const Facts& facts, Findings& found) {
  if (!serves(facts.cluster, "Workflow")) return;
  if (!facts.argo_config.failure.empty()) {
    found.push_back(unknown("Argo's executor", facts.argo_config.failure,
                            "see that executorRequests in Gangway's config equals Argo's executor.resources.requests"));
    return;
  }
  JsonParser parser;
  const Resources real = container_requests(argo_executor(facts, parser)["resources"]);
  const Resources& assumed = facts.cluster.cache.config().executor_requests;
  if (real == assumed) return;
  std::vector<std::string> entries;
  for (const auto& [name, amount] : real) entries.push_back(fmt::format("{}: {}", name, format_quantity(amount)));
  found.push_back({Severity::kWarning, "executor-requests", "ConfigMap " + object_key(facts.argo_config.items.at(0)),
                   fmt::format("Argo's executor adds {} to each step, and reservations count {}", describe(real),
                               describe(assumed)),
                   fmt::format("set executorRequests: {{{}}} in Gangway's config", fmt::join(entries, ", "))});
}

void check_copied_labels(JsonView kueue, Findings& found) {
  Names keys;
  for (const JsonView key : kueue["integrations"]["labelKeysToCopy"].items()) keys.insert(key.text());
  if (keys.empty()) return;
  found.push_back({Severity::kNote, "labels-not-copied", "Kueue's config",
                   fmt::format("labelKeysToCopy does not put {} on the Workloads of slots, reservations and seats",
                               fmt::join(keys, ", ")),
                   "find their run by their label gangway.dev/run; or, where every Workload must have those labels, "
                   "enforce gangway.dev/admit: step, and have an admission policy refuse the label gangway.dev/seat"});
}

// The assistant is scheduled before Kueue has chosen a flavor for the tasks that must then share its node.
void check_assistant(const Facts& facts, Findings& found) {
  JsonParser parser;
  if (tekton_setting(facts, "feature-flags", "coschedule", parser).str() == "disabled") return;
  for (const QueueLayout& queue : queue_layouts(facts)) {
    const auto pool = std::ranges::find_if(facts.flavors.items, [&](JsonView flavor) {
      return queue.step_flavors.contains(flavor["metadata"]["name"].str()) &&
             flavor["spec"]["nodeLabels"].size() + flavor["spec"]["nodeTaints"].size() > 0;
    });
    if (queue.step_flavors.size() < 2 || pool == facts.flavors.items.end()) continue;
    if (!facts.tekton_config.failure.empty()) {
      found.push_back(unknown("Tekton's coschedule", facts.tekton_config.failure, "see that it is disabled"));
      return;
    }
    found.push_back({Severity::kWarning, "assistant-flavor", queue.title,
                     fmt::format("a Tekton task with a volume claim must share the node of its affinity assistant, "
                                 "which may not be a node of its flavor, such as {}; the task then never starts",
                                 (*pool)["metadata"]["name"].str()),
                     "set coschedule: disabled in Tekton's feature-flags, or give such runs one flavor's nodeSelector "
                     "and tolerations in taskRunTemplate.podTemplate"});
  }
}

}  // namespace

Findings check_resource_quotas(const Facts& facts) {
  Findings found = unread("ResourceQuotas", {&facts.resource_quotas, &facts.limit_ranges}, facts);
  const auto engines = engine_containers(facts);
  for (const JsonView quota : in_checked_namespaces(facts.resource_quotas, facts))
    check_resource_quota(quota, engines, facts, found);
  return found;
}

Findings check_config(const Facts& facts) {
  const ClusterView& cluster = facts.cluster;
  if (!cluster.knows_config)
    return {unknown("Gangway's config", "no valid one was found in a ConfigMap of the chart's")};
  Findings found;
  if (const auto why = cluster.unreadable.find(Source::Role::kWorkloadPriority); why != cluster.unreadable.end())
    found.push_back(unknown("WorkloadPriorityClasses", why->second));
  JsonParser parser;
  const JsonView kueue = kueue_configuration(facts, parser);
  if (!kueue) found.push_back(unknown("uncountedResources", "Kueue's config was not found", "see the check of Kueue"));
  check_uncounted(kueue["resources"], facts, found);
  check_executor(facts, found);
  check_copied_labels(kueue, found);
  return found;
}

Findings check_tekton(const Facts& facts) {
  if (!serves(facts.cluster, "TaskRun")) return {};
  Findings found = unread("Tekton's affinity assistant", {&facts.cluster_queues, &facts.flavors}, facts);
  check_assistant(facts, found);
  return found;
}

}  // namespace gangway::cli
