#include "scheduling/read.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/engine.h"
#include "model/names.h"
#include "scheduling/kueue_keys.h"
#include "scheduling/placement.h"

namespace gangway {
namespace {

// The condition of that type, if it has that status.
JsonView condition_with(JsonView object, std::string_view type, std::string_view status) {
  for (const JsonView condition : object["status"]["conditions"].items()) {
    if (condition["type"].str() == type && condition["status"].str() == status) return condition;
  }
  return {};
}

JsonView true_condition(JsonView object, std::string_view type) { return condition_with(object, type, "True"); }

std::string why_not(JsonView object, std::string_view type) {
  return condition_with(object, type, "False")["message"].text();
}

// A pod's reason is its Workload's with a prefix, such as WorkloadEvictedDueToDeactivatedDueToAdmissionCheck.
std::optional<Eviction> read_eviction(JsonView condition) {
  if (!condition) return std::nullopt;
  const auto mentions = [&](std::string_view word) {
    return condition["reason"].str().find(word) != std::string_view::npos;
  };
  Cause cause = Cause::kPreempted;
  if (mentions("MaximumExecutionTimeExceeded")) {
    cause = Cause::kTimeLimit;
  } else if (mentions("Deactivated")) {
    cause = Cause::kDeactivated;
  } else if (mentions("PodsReadyTimeout")) {
    return Eviction{Cause::kNotStarted, "the timeout of Kueue's waitForPodsReady ran out"};
  }
  return Eviction{cause, condition["message"].text()};
}

// A condition that no deletion has followed is stale, unless it is one that comes with the pod's last status.
std::optional<Eviction> read_disruption(JsonView pod) {
  const JsonView condition = true_condition(pod, "DisruptionTarget");
  const auto reason = condition["reason"].str();
  const auto message = condition["message"].text();
  if (reason == "TerminationByKubelet") return Eviction{Cause::kEvictedByKubelet, message};
  if (reason == "DeletionByPodGC") return Eviction{Cause::kNodeLost, message};
  if (!pod["metadata"]["deletionTimestamp"]) return std::nullopt;
  if (reason == "DeletionByTaintManager") return Eviction{Cause::kNodeLost, message};
  if (reason == "PreemptionByScheduler") return Eviction{Cause::kPreemptedByScheduler, message};
  if (reason == "EvictionByEvictionAPI") return Eviction{Cause::kDrained, pod["spec"]["nodeName"].text()};
  return Eviction{Cause::kDeleted, "before its work had ended"};
}

Time last_exit(JsonView containers) {
  Time last;
  for (const JsonView container : containers.items())
    last = std::max(last, parse_time(container["state"]["terminated"]["finishedAt"].str()).value_or(Time()));
  return last;
}

Pod::Phase read_phase(std::string_view phase) {
  if (phase == "Succeeded") return Pod::Phase::kSucceeded;
  if (phase == "Failed") return Pod::Phase::kFailed;
  return phase == "Running" ? Pod::Phase::kRunning : Pod::Phase::kPending;
}

// One container is not enough: an engine's own runs while the step's cannot be made.
bool has_started(JsonView status) {
  bool initializing = false;
  for (const JsonView container : status["initContainerStatuses"].items())
    initializing |= static_cast<bool>(container["state"]["running"]);
  for (const JsonView container : status["containerStatuses"].items()) {
    const JsonView state = container["state"];
    const bool awaits_init = initializing && state["waiting"]["reason"].str() == "PodInitializing";
    if (!awaits_init && !state["running"] && state["terminated"]["startedAt"].str().empty()) return false;
  }
  return status["containerStatuses"].size() > 0;
}

std::shared_ptr<const Payment> read_payment(std::string_view text) {
  if (text.empty()) return nullptr;
  JsonParser parser;
  const JsonView stored = parser.try_parse(text);
  return std::make_shared<const Payment>(Payment{stored["workload"].text(), stored["podSet"].text(),
                                                 parse_time(stored["since"].str()).value_or(Time()),
                                                 stored["group"].text()});
}

Shape read_shape(JsonView spec) { return {pod_requests(spec), read_node_constraints(std::array{spec})}; }

int read_int(JsonView value, int fallback) {
  return static_cast<int>(std::clamp<std::int64_t>(value.integer().value_or(fallback), INT32_MIN, INT32_MAX));
}

// Without those that we add, which the webhook's rules never saw, and which would be a seventh of a cached pod.
Labels labels_for_rules(JsonView map) {
  Labels labels;
  for (const auto [key, value] : map.members()) {
    const bool ours =
        key == mark::kManaged || key == kueue::kManaged || (key == kueue::kGroupName && tag_in(value.str()));
    if (!ours) labels.emplace_back(key, value.text());
  }
  labels.shrink_to_fit();
  return labels;
}

void read_marks(JsonView object, Pod& pod) {
  const JsonView metadata = object["metadata"];
  const JsonView labels = metadata["labels"];
  const JsonView annotations = metadata["annotations"];
  pod.managed = labels[mark::kManaged].str() == "true";
  if (const auto why = annotations[mark::kExempt].str(); !why.empty())
    pod.exempt = why == "helper" ? Exemption::kHelper : Exemption::kSkipped;
  pod.gated = has_gate(object, mark::kGate);
  pod.finalizer = has_finalizer(object, mark::kFinalizer);
  pod.enqueued = labels[kueue::kManaged].str() == "true";
  pod.queue_gated = has_gate(object, kueue::kGate);
  pod.queue_finalizer = has_finalizer(object, kueue::kManaged);
  pod.role = annotations[kueue::kRoleHash].text();
  pod.group = annotations[kueue::kGroupName].text();
  if (pod.group.empty()) pod.group = labels[kueue::kGroupName].text();
  pod.group_size = read_int(annotations[kueue::kGroupCount], 0);
  pod.in_authors_group = !pod.group.empty() && !tag_in(pod.group);
  pod.approvers = annotations[kueue::kAdmissionGatedBy].text();
  pod.scheduler_group = scheduler_group_of(object);
  pod.payment = read_payment(annotations[mark::kPaidBy].str());
  if (pod.payment) pod.group = pod.payment->group;
  pod.stopped = annotations[mark::kStopped].text();
  pod.round = annotations[mark::kRound].text();
  pod.ungated_at = parse_time(annotations[mark::kUngated].str());
  pod.requeues = std::clamp(read_int(annotations[mark::kRequeues], 0), 0, 1 << 30);
  pod.end_hidden = !pod.ended() && annotations[mark::kEnded];
  if (!pod.end_hidden) return;
  pod.phase = Pod::Phase::kFailed;
  // The first release wrote "true", and only for Tekton, where the time does not matter.
  pod.ended_at = parse_time(annotations[mark::kEnded].str()).value_or(Time());
}

void read_map(JsonView map, std::map<std::string, std::string>& into) {
  for (const auto [key, value] : map.members()) into.emplace(key, value.text());
}

void read_tolerations(JsonView spec, PodAdditions& additions) {
  for (const JsonView toleration : spec["tolerations"].items()) additions.tolerations.push_back(toleration.dump());
}

AdmittedSet read_set(JsonView set, JsonView status) {
  AdmittedSet result{set["name"].text(), {read_shape(set["template"]["spec"]), read_int(set["count"], 1)}};
  for (const JsonView assignment : status["admission"]["podSetAssignments"].items()) {
    if (assignment["name"].str() != result.name) continue;
    for (const auto [resource, flavor] : assignment["flavors"].members())
      result.flavors.emplace(resource, flavor.text());
  }
  for (const JsonView check : status["admissionChecks"].items()) {
    for (const JsonView update : check["podSetUpdates"].items()) {
      if (update["name"].str() != result.name) continue;
      read_map(update["nodeSelector"], result.additions.node_selector);
      read_map(update["labels"], result.additions.labels);
      read_map(update["annotations"], result.additions.annotations);
      read_tolerations(update, result.additions);
    }
  }
  return result;
}

Workload::Role read_role(std::string_view role) {
  if (role == "slots") return Workload::Role::kSlots;
  if (role == "reservation") return Workload::Role::kReservation;
  return role == "place" ? Workload::Role::kPlaceholder : Workload::Role::kPods;
}

bool is_stopped(JsonView queue) {
  const auto policy = queue["spec"]["stopPolicy"].str();
  return !policy.empty() && policy != "None";
}

}  // namespace

bool has_gate(JsonView pod, std::string_view name) {
  for (const JsonView gate : pod["spec"]["schedulingGates"].items()) {
    if (gate["name"].str() == name) return true;
  }
  return false;
}

// Kueue's own hash covers the same fields. We write it ourselves because an author could forge Kueue's, and because
// Kueue's hook writes none if it runs before ours.
std::string role_hash(JsonView spec) {
  std::string shape;
  const auto append = [&](JsonView value) { shape.append(value ? value.dump() : "").append(1, '\0'); };
  for (const std::string_view list : {"initContainers", "containers"}) {
    shape += list;
    for (const JsonView container : spec[list].items()) {
      append(container["resources"]["requests"]);
      append(container["ports"]);
      append(container["restartPolicy"]);
    }
  }
  for (const std::string_view field : {"nodeSelector", "affinity", "tolerations", "runtimeClassName", "priority",
                                       "topologySpreadConstraints", "overhead", "resourceClaims", "resources"}) {
    append(spec[field]);
  }
  return fingerprint(shape).substr(0, 10);
}

Pod read_pod(JsonView pod, Origin origin) {
  const JsonView metadata = pod["metadata"];
  const JsonView spec = pod["spec"];
  Pod result{.name = metadata["name"].text(),
             .uid = metadata["uid"].text(),
             .version = metadata["resourceVersion"].text(),
             .created = parse_time(metadata["creationTimestamp"].str()).value_or(Time()),
             .origin = std::move(origin),
             .labels = labels_for_rules(metadata["labels"]),
             .settings = read_settings(metadata),
             .shape = read_shape(spec),
             .priority_class_name = spec["priorityClassName"].text(),
             .phase = read_phase(pod["status"]["phase"].str()),
             .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
             .on_node = !spec["nodeName"].str().empty(),
             .started = has_started(pod["status"]),
             .eviction = read_eviction(true_condition(pod, "TerminationTarget")),
             .disruption = read_disruption(pod)};
  if (result.origin.only_sidecars_failed) result.phase = Pod::Phase::kSucceeded;
  if (!result.started) result.initialized_at = last_exit(pod["status"]["initContainerStatuses"]);
  if (result.ended()) result.ended_at = last_exit(pod["status"]["containerStatuses"]);
  if (result.terminating) {
    result.kill_at = parse_time(metadata["deletionTimestamp"].str()).value_or(Time());
    result.deleted_at = result.kill_at - std::chrono::seconds(read_int(metadata["deletionGracePeriodSeconds"], 0));
  }
  result.expiring = spec["activeDeadlineSeconds"].integer() == 1;
  read_marks(pod, result);
  if (result.gated && !result.enqueued) result.tolerations = spec["tolerations"].text();
  return result;
}

Workload read_workload(JsonView workload) {
  const JsonView metadata = workload["metadata"];
  const JsonView spec = workload["spec"];
  const JsonView evicted = true_condition(workload, "Evicted");
  Workload result{.ns = metadata["namespace"].text(),
                  .name = metadata["name"].text(),
                  .uid = metadata["uid"].text(),
                  .version = metadata["resourceVersion"].text(),
                  .created = parse_time(metadata["creationTimestamp"].str()).value_or(Time()),
                  .role = read_role(metadata["labels"][mark::kRole].str()),
                  .queue = spec["queueName"].text(),
                  .priority = read_int(spec["priority"], 0),
                  .deleting = static_cast<bool>(metadata["deletionTimestamp"]),
                  .finished = static_cast<bool>(true_condition(workload, "Finished")),
                  .reserved = static_cast<bool>(true_condition(workload, "QuotaReserved")),
                  .pods_ready = static_cast<bool>(true_condition(workload, "PodsReady")),
                  .admitted_at = parse_time(true_condition(workload, "Admitted")["lastTransitionTime"].str()),
                  .eviction = read_eviction(evicted),
                  .eviction_reason = evicted["reason"].text(),
                  .approvers = metadata["annotations"][kueue::kAdmissionGatedBy].text(),
                  .pending = why_not(workload, "QuotaReserved")};
  result.preempting = result.pending.find("Pending the preemption") != std::string::npos;
  result.owner_uids.reserve(metadata["ownerReferences"].size());
  for (const JsonView owner : metadata["ownerReferences"].items()) result.owner_uids.push_back(owner["uid"].text());
  for (const JsonView owner : metadata["ownerReferences"].items()) {
    if (result.role == Workload::Role::kPods || owner["uid"].str() != metadata["labels"][mark::kRun].str()) continue;
    result.run = std::make_shared<const RunRef>(
        RunRef{owner["apiVersion"].text(), owner["kind"].text(), result.ns, owner["name"].text(), owner["uid"].text()});
  }
  for (const JsonView set : spec["podSets"].items()) result.sets.push_back(read_set(set, workload["status"]));
  for (const JsonView check : workload["status"]["admissionChecks"].items()) {
    if (check["state"].str() != "Ready") result.pending_checks.push_back(check["name"].text());
  }
  // For any other reason, Kueue itself makes the condition true again after a while.
  const auto not_requeued = condition_with(workload, "Requeued", "False")["reason"].str();
  result.dropped = evicted && !result.reserved && (not_requeued == "Preempted" || not_requeued == "NodeFailures");
  // An unused placeholder counts as deactivated, and stays marked so from its activation until it is admitted.
  const bool active = !spec["active"] || spec["active"].is_true();
  const bool stale = result.eviction && result.eviction->cause == Cause::kDeactivated && active && !result.reserved;
  // Kueue does not evict again what it has evicted already.
  const bool out_of_time = result.eviction && result.eviction->cause == Cause::kTimeLimit;
  if (!active && result.eviction && !out_of_time) result.eviction->cause = Cause::kDeactivated;
  if (stale || result.role == Workload::Role::kPlaceholder) result.eviction.reset();
  return result;
}

std::string preemptor_of(const Pod& pod) {
  constexpr std::string_view kBefore = "Preempted to accommodate a workload (UID: ";
  if (!pod.eviction || !pod.eviction->detail.starts_with(kBefore)) return "";
  const std::string rest = pod.eviction->detail.substr(kBefore.size());
  return rest.substr(0, rest.find_first_of(",)"));
}

LocalQueue read_local_queue(JsonView queue) { return {queue["spec"]["clusterQueue"].text(), is_stopped(queue)}; }

ClusterQueue read_cluster_queue(JsonView queue) {
  const JsonView spec = queue["spec"];
  ClusterQueue result{.cohort = spec["cohortName"].text(),
                      .stopped = is_stopped(queue),
                      .strict_fifo = spec["queueingStrategy"].str() == "StrictFIFO",
                      .inactive = why_not(queue, "Active")};
  for (const JsonView check : spec["admissionChecksStrategy"]["admissionChecks"].items())
    result.admission_checks.push_back(check["name"].text());
  const auto quantity = [](JsonView value) { return parse_quantity(value.text()).value_or(0); };
  for (const JsonView group : spec["resourceGroups"].items()) {
    for (const JsonView flavor : group["flavors"].items()) {
      for (const JsonView resource : flavor["resources"].items()) {
        const auto name = resource["name"].text();
        const Amount nominal = quantity(resource["nominalQuota"]);
        Amount borrowed = 0;
        if (spec["cohortName"])
          borrowed = resource["borrowingLimit"] ? quantity(resource["borrowingLimit"]) : kMostAmount;
        add(result.nominal, {{name, nominal}}, nominal > 0 ? 1 : 0);
        result.most[name] = std::min(kMostAmount, result.most[name] + nominal + borrowed);
      }
    }
  }
  for (const JsonView flavor : queue["status"]["flavorsReservation"].items()) {
    for (const JsonView resource : flavor["resources"].items()) {
      if (const Amount used = quantity(resource["total"]); used > 0)
        add(result.used, {{resource["name"].text(), used}});
    }
  }
  return result;
}

// Its quota is written as a ClusterQueue's is.
Cohort read_cohort(JsonView cohort) {
  return {cohort["spec"]["parentName"].text(), read_cluster_queue(cohort).nominal};
}

std::optional<std::size_t> read_most_pod_sets(JsonView schemas) {
  const JsonView workload = schemas["components"]["schemas"]["io.x-k8s.kueue.v1beta2.Workload"];
  const auto most = workload.at_pointer("/properties/spec/properties/podSets/maxItems").integer();
  return most > 0 ? std::optional(static_cast<std::size_t>(most.value_or(0))) : std::nullopt;
}

PodAdditions read_flavor(JsonView flavor) {
  PodAdditions additions;
  read_map(flavor["spec"]["nodeLabels"], additions.node_selector);
  read_tolerations(flavor["spec"], additions);
  return additions;
}

}  // namespace gangway
