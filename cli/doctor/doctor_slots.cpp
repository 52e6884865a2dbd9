// The doctor's checks of what stands in the way of slots. A slot is a Workload with no pod, and some of what a cluster
// does for pods goes wrong for it.
#include <fmt/format.h>

#include <algorithm>

#include "cli/doctor/doctor.h"
#include "cli/doctor/doctor_configs.h"
#include "core/model/settings/table.h"
#include "core/model/stored/names.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kUseSlotQueue =
    "move the slots to a ClusterQueue of their own, and name its LocalQueue in gangway.dev/slot-queue";

void add_slots(const Settings& settings, Names& slots) {
  const Setting* setting = settings.find(Key::kSlots);
  if (setting == nullptr || !setting->value) return;
  Policy policy;
  try {
    apply(Key::kSlots, *setting->value, policy);
  } catch (const InputError&) {
    // The runs that get a bad value are refused with the cause.
  }
  for (const auto& entry : policy.slots) slots.insert(entry.first);
}

JsonView find_named(const Objects& objects, std::string_view name) {
  const auto found =
      std::ranges::find(objects.items, name, [](JsonView object) { return object["metadata"]["name"].str(); });
  return found == objects.items.end() ? JsonView() : *found;
}

void check_pods_quota(const QueueLayout& queue, Findings& found) {
  if (!queue.resources.contains("pods")) return;
  found.push_back({Severity::kWarning, "slots-count-as-pods", queue.title,
                   "it has a quota for pods, of which each slot takes one, so slots can leave none for their steps",
                   std::string(kUseSlotQueue)});
}

// Kueue places every Workload by topology only while all of a queue's flavors have one.
void check_topology(const QueueLayout& queue, const Facts& facts, Findings& found) {
  const auto has_topology = [&](const std::string& flavor) {
    return static_cast<bool>(find_named(facts.flavors, flavor)["spec"]["topologyName"]);
  };
  if (std::ranges::all_of(queue.slot_flavors, has_topology)) {
    found.push_back({Severity::kError, "slots-on-topology", queue.title,
                     fmt::format("its slots are in the topology-aware flavor {}, and no node has room for a slot",
                                 *queue.slot_flavors.begin()),
                     fmt::format("{}; give it a flavor with no topologyName", kUseSlotQueue)});
  } else if (!queue.step_flavors.empty() && std::ranges::all_of(queue.step_flavors, has_topology)) {
    found.push_back({Severity::kError, "slots-beside-topology", queue.title,
                     fmt::format("its flavor for slots has no topology, so Kueue refuses the topology-aware flavor {} "
                                 "to every step that does not ask for one",
                                 *queue.step_flavors.begin()),
                     std::string(kUseSlotQueue)});
  }
}

bool applies_to_slots(JsonView rule, const QueueLayout& queue) {
  bool applies = rule["onFlavors"].size() == 0;
  for (const JsonView flavor : rule["onFlavors"].items()) applies |= queue.slot_flavors.contains(flavor.str());
  return applies;
}

// With managedResources, Kueue asks only for pod sets whose containers want one of them. A slot has no container.
void check_provisioning(const QueueLayout& queue, const Facts& facts, Findings& found) {
  for (const JsonView rule : queue.object["spec"]["admissionChecksStrategy"]["admissionChecks"].items()) {
    if (!applies_to_slots(rule, queue)) continue;
    const JsonView check = find_named(facts.admission_checks, rule["name"].str())["spec"];
    if (check && check["controllerName"].str() != kueue::kProvisioningController) continue;
    const auto& failure = (check ? facts.provisioning_configs : facts.admission_checks).failure;
    if (!failure.empty()) found.push_back(unknown("the admission checks of " + queue.title, failure));
    const auto name = check["parameters"]["name"].str();
    const JsonView config = find_named(facts.provisioning_configs, name);
    if (!config || config["spec"]["managedResources"].size() > 0) continue;
    found.push_back({Severity::kError, "slots-provisioned", queue.title,
                     fmt::format("its check {} would ask the autoscaler for a node for each slot", rule["name"].str()),
                     fmt::format("set managedResources in ProvisioningRequestConfig {}; or set the check's onFlavors "
                                 "to flavors that have no slots; or {}",
                                 name, kUseSlotQueue)});
  }
}

// Kueue compares a minimum only for the resources that a pod set has, so one for cpu or memory does no harm.
void check_pod_minimum(const Facts& facts, const Names& slots, Findings& found) {
  for (const JsonView range : in_checked_namespaces(facts.limit_ranges, facts)) {
    for (const auto& [resource, least] : read_limit_range(range).pod.min) {
      if (!slots.contains(resource) || least <= kOne) continue;
      found.push_back(
          {Severity::kError, "slots-below-minimum", "LimitRange " + object_key(range),
           fmt::format("its min for a Pod is {} {}, so Kueue admits no smaller slot", format_quantity(least), resource),
           fmt::format("remove {} from that min", resource)});
    }
  }
}

void check_slots_counted(const Facts& facts, const Names& slots, Findings& found) {
  JsonParser parser;
  for (const JsonView prefix : kueue_configuration(facts, parser)["resources"]["excludeResourcePrefixes"].items()) {
    for (const auto& slot : slots) {
      if (!slot.starts_with(prefix.str())) continue;
      found.push_back({Severity::kError, "slots-not-counted", "Kueue's config",
                       fmt::format("it excludes {}, so any number of runs get that slot at once", slot),
                       fmt::format("narrow \"{}\" in resources.excludeResourcePrefixes", prefix.str())});
    }
  }
}

}  // namespace

Names slot_resources(const Facts& facts) {
  const Cache& cache = facts.cluster.cache;
  Names slots{std::string(mark::kRunSlot)};
  add_slots(cache.config().defaults, slots);
  for (const Rule& rule : cache.config().rules) add_slots(rule.set, slots);
  for (const auto& ns : facts.namespaces) add_slots(cache.site(ns).ns.settings, slots);
  for (const RunKey& key : cache.run_keys()) {
    for (const Workload* workload : cache.snapshot(key).workloads) {
      if (workload->role != Workload::Role::kSlots) continue;
      for (const auto& request : workload->total()) slots.insert(request.first);
    }
  }
  return slots;
}

std::vector<QueueLayout> queue_layouts(const Facts& facts) {
  const Names slots = slot_resources(facts);
  std::vector<QueueLayout> layouts;
  for (const auto& name : cluster_queues_in_use(facts)) {
    QueueLayout& queue =
        layouts.emplace_back(QueueLayout{"ClusterQueue " + name, find_named(facts.cluster_queues, name)});
    for (const JsonView group : queue.object["spec"]["resourceGroups"].items()) {
      for (const JsonView flavor : group["flavors"].items()) {
        for (const JsonView resource : flavor["resources"].items()) {
          const auto resource_name = resource["name"].text();
          queue.resources.insert(resource_name);
          (slots.contains(resource_name) ? queue.slot_flavors : queue.step_flavors).insert(flavor["name"].text());
        }
      }
    }
  }
  return layouts;
}

Findings check_slots(const Facts& facts) {
  Findings found = unread("slots", {&facts.cluster_queues, &facts.flavors, &facts.limit_ranges}, facts);
  for (const QueueLayout& queue : queue_layouts(facts)) {
    if (queue.slot_flavors.empty()) continue;
    check_pods_quota(queue, found);
    check_topology(queue, facts, found);
    check_provisioning(queue, facts, found);
  }
  const Names slots = slot_resources(facts);
  check_pod_minimum(facts, slots, found);
  check_slots_counted(facts, slots, found);
  return found;
}

}  // namespace gangway::cli
