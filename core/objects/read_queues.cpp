#include <algorithm>

#include "core/objects/fields.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/read.h"

namespace gangway {
namespace {

bool is_stopped(JsonView queue) {
  const auto policy = queue["spec"]["stopPolicy"].str();
  return !policy.empty() && policy != "None";
}

void read_preemption(JsonView preemption, ClusterQueue& queue) {
  const auto within = preemption["withinClusterQueue"].str();
  queue.preempts_equal = within == "LowerOrNewerEqualPriority";
  queue.preempts_lower = queue.preempts_equal || within == "LowerPriority";
  const auto reclaim = preemption["reclaimWithinCohort"].str();
  if (reclaim == "LowerPriority") queue.reclaims = Reclaims::kLowerPriority;
  if (reclaim == "Any") queue.reclaims = Reclaims::kAny;
}

void read_admission_checks(JsonView checks, ClusterQueue& queue) {
  for (const JsonView check : checks.items()) {
    queue.admission_checks.push_back(check["name"].text());
    for (const JsonView flavor : check["onFlavors"].items()) queue.checked_flavors.insert(flavor.text());
    if (check["onFlavors"].size() > 0) continue;
    for (const ResourceGroup& group : queue.groups) {
      for (const auto& quota : group.flavors) queue.checked_flavors.insert(quota.flavor);
    }
  }
}

// Kueue's v1beta1 has the shorter name for both fields.
std::string either(JsonView spec, std::string_view field, std::string_view older) {
  return (spec[field] ? spec[field] : spec[older]).text();
}

}  // namespace

LocalQueue read_local_queue(JsonView queue) { return {queue["spec"]["clusterQueue"].text(), is_stopped(queue)}; }

ClusterQueue read_cluster_queue(JsonView queue) {
  const JsonView spec = queue["spec"];
  ClusterQueue result{
      .cohort = either(spec, "cohortName", "cohort"),
      .deleting = static_cast<bool>(queue["metadata"]["deletionTimestamp"]),
      .stopped = is_stopped(queue),
      .strict_fifo = spec["queueingStrategy"].str() == "StrictFIFO",
      .inactive = why_not(queue, "Active"),
      .uid = queue["metadata"]["uid"].text(),
      .line = read_line_terms(queue["metadata"]["annotations"]),
      .pending = read_int(queue["status"]["pendingWorkloads"], 0),
      .shares_by_local_queue = spec["admissionScope"]["admissionMode"].str() == "UsageBasedAdmissionFairSharing"};
  read_preemption(spec["preemption"], result);
  const auto quantity = [](JsonView value) { return parse_quantity(value.text()).value_or(0); };
  for (const JsonView group : spec["resourceGroups"].items()) {
    auto& flavors = result.groups.emplace_back().flavors;
    for (const JsonView flavor : group["flavors"].items()) {
      flavors.push_back({flavor["name"].text()});
      for (const JsonView resource : flavor["resources"].items()) {
        const auto name = resource["name"].text();
        const Amount nominal = quantity(resource["nominalQuota"]);
        Amount borrowed = 0;
        if (!result.cohort.empty())
          borrowed = resource["borrowingLimit"] ? quantity(resource["borrowingLimit"]) : kMostAmount;
        add(result.nominal, {{name, nominal}}, nominal > 0 ? 1 : 0);
        add(result.by_flavor, {{flavored(flavors.back().flavor, name), nominal}}, nominal > 0 ? 1 : 0);
        if (const Amount kept = nominal - quantity(resource["lendingLimit"]); resource["lendingLimit"] && kept > 0)
          result.never_lent[flavored(flavors.back().flavor, name)] = kept;
        flavors.back().most[name] = std::min(kMostAmount, nominal + borrowed);
        result.most[name] = std::min(kMostAmount, result.most[name] + nominal + borrowed);
      }
    }
  }
  for (const JsonView flavor : queue["status"]["flavorsReservation"].items()) {
    for (const JsonView resource : flavor["resources"].items()) {
      if (const Amount used = quantity(resource["total"]); used > 0)
        add(result.used_by_flavor, {{flavored(flavor["name"].str(), resource["name"].str()), used}});
    }
  }
  read_admission_checks(spec["admissionChecksStrategy"]["admissionChecks"], result);
  result.used = without_flavors(result.used_by_flavor);
  return result;
}

// A Cohort's quota is written as a ClusterQueue's is.
Cohort read_cohort(JsonView cohort) {
  ClusterQueue quota = read_cluster_queue(cohort);
  return {either(cohort["spec"], "parentName", "parent"), std::move(quota.nominal), std::move(quota.by_flavor)};
}

std::optional<std::size_t> read_most_pod_sets(JsonView schemas) {
  const JsonView workload = schemas["components"]["schemas"]["io.x-k8s.kueue.v1beta2.Workload"];
  const auto most = workload.at_pointer("/properties/spec/properties/podSets/maxItems").integer();
  return most > 0 ? std::optional(static_cast<std::size_t>(most.value_or(0))) : std::nullopt;
}

CheckController read_check_controller(JsonView check) {
  const auto name = check["spec"]["controllerName"].str();
  if (name == kueue::kMultiKueueController) return CheckController::kMultiKueue;
  return name == kueue::kProvisioningController ? CheckController::kProvisioning : CheckController::kOther;
}

Flavor read_flavor(JsonView object) {
  const JsonView spec = object["spec"];
  Flavor flavor{.topology_aware = static_cast<bool>(spec["topologyName"])};
  read_map(spec["nodeLabels"], flavor.additions.node_selector);
  read_tolerations(spec, flavor.additions);
  for (const JsonView taint : spec["nodeTaints"].items())
    flavor.taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
  return flavor;
}

}  // namespace gangway
