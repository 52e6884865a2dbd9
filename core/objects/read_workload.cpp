#include <algorithm>

#include "core/model/run/engine.h"
#include "core/model/stored/names.h"
#include "core/objects/fields.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/read.h"

namespace gangway {
namespace {

AdmittedSet read_set(JsonView set, JsonView status) {
  const JsonView pod = set["template"];
  Shape shape = read_shape(pod, read_pod_resources(pod["spec"]));
  AdmittedSet result{set["name"].text(), {std::move(shape), read_int(set["count"], 1)}};
  for (const JsonView reclaimable : status["reclaimablePods"].items()) {
    if (reclaimable["name"].str() == result.name) result.reclaimed = read_int(reclaimable["count"], 0);
  }
  result.set.count -= result.reclaimed;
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

// Kueue can admit a reservation as it was a moment before it grew. It then holds only what Kueue has charged.
void cut_to_admission(JsonView object, Workload& reservation) {
  const auto admitted_as = true_condition(object, "QuotaReserved")["observedGeneration"].integer();
  if (!admitted_as || admitted_as >= object["metadata"]["generation"].integer()) return;
  for (const JsonView assignment : object["status"]["admission"]["podSetAssignments"].items()) {
    const auto held = std::ranges::find(reservation.sets, assignment["name"].str(), &AdmittedSet::name);
    const int count = read_int(assignment["count"], 0);
    if (held == reservation.sets.end() || count <= 0) continue;
    held->set.count = std::min(held->set.count, count);
    for (const auto& [resource, amount] : read_resources(assignment["resourceUsage"])) {
      if (const auto asked = held->set.shape.requests.find(resource); asked != held->set.shape.requests.end())
        asked->second = std::min(asked->second, amount / count);
    }
  }
}

Workload::Role read_role(JsonView labels) {
  const auto role = labels[mark::kRole].str();
  if (role == "slots") return Workload::Role::kSlots;
  if (role == "reservation") return labels[mark::kSeat] ? Workload::Role::kSeat : Workload::Role::kReservation;
  return role == "place" ? Workload::Role::kPlaceholder : Workload::Role::kPods;
}

// Kueue gives a reason for each flavor. Waiting helps if any of them is only a lack of room.
void read_unfitness(Workload& workload) {
  const auto mentions = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(
        phrases, [&](std::string_view words) { return workload.pending.find(words) != std::string::npos; });
  };
  if (workload.preempting || mentions({"insufficient unused quota", "allow to fit", "allows to fit"})) return;
  const bool for_other_causes =
      mentions({"doesn't match ClusterQueue selector", "LimitRange constraints", "resources validation failed",
                "TopologyAwareScheduling", "does not contain the requested level"});
  workload.has_no_flavor =
      !for_other_causes && mentions({"untolerated taint", "doesn't match node affinity", "> maximum capacity"});
  workload.unfit = for_other_causes || workload.has_no_flavor;
}

// Kueue's last attempt to admit the Workload says nothing once the spec has changed.
void read_last_attempt(JsonView object, Workload& workload) {
  const JsonView refusal = condition_with(object, "QuotaReserved", "False");
  const auto generation = refusal["observedGeneration"].integer();
  if (!refusal || (generation && generation < object["metadata"]["generation"].integer())) return;
  workload.pending = refusal["message"].text();
  workload.preempting = workload.pending.find("Pending the preemption") != std::string::npos;
  read_unfitness(workload);
  const JsonView sets = object["status"]["resourceRequests"];
  if (!sets) return;
  Resources& charged = workload.charged.emplace();
  for (const JsonView set : sets.items()) add(charged, read_resources(set["resources"]));
}

bool is_active(JsonView workload) { return !workload["spec"]["active"] || workload["spec"]["active"].is_true(); }

std::shared_ptr<const StepsJob> read_steps_job(JsonView workload) {
  const JsonView job = controller_of(workload);
  for (const JsonView set : workload["spec"]["podSets"].items()) {
    const JsonView run = set["template"]["metadata"]["annotations"][mark::kJobOf];
    if (!run || !job || job["kind"].str() == "Pod") continue;
    return std::make_shared<const StepsJob>(
        StepsJob{job["kind"].text() + " " + job["name"].text(), run.text(), is_active(workload),
                 static_cast<bool>(workload["metadata"]["annotations"][mark::kPaused])});
  }
  return nullptr;
}

std::optional<int> awaited_finalizer(JsonView metadata) {
  if (!metadata["deletionTimestamp"]) return std::nullopt;
  int index = 0;
  for (const JsonView finalizer : metadata["finalizers"].items()) {
    if (finalizer.str() == kueue::kWorkloadFinalizer) return index;
    ++index;
  }
  return std::nullopt;
}

}  // namespace

// Kueue copies a pod's gates into the Workload that it makes for the pod.
bool is_ours(JsonView workload) {
  const JsonView metadata = workload["metadata"];
  if (metadata["labels"][mark::kRole] || tag_in(metadata["name"].str())) return true;
  const JsonView gates = workload.at_pointer("/spec/podSets/0/template/spec/schedulingGates");
  bool has_our_gate = false;
  for (const JsonView gate : gates.items()) has_our_gate |= gate["name"].str() == mark::kGate;
  return has_our_gate;
}

std::optional<Admission> read_admission(JsonView workload) {
  const JsonView status = workload["status"];
  if (!true_condition(workload, "QuotaReserved") || true_condition(workload, "Finished")) return std::nullopt;
  Admission admission{status["admission"]["clusterQueue"].text(), read_int(workload["spec"]["priority"], 0)};
  for (const JsonView set : status["admission"]["podSetAssignments"].items()) {
    const int count = std::max(1, read_int(set["count"], 1));
    const auto count_in = [&](JsonView list, int otherwise) {
      for (const JsonView each : list.items()) {
        if (each["name"].str() == set["name"].str()) return read_int(each["count"], otherwise);
      }
      return otherwise;
    };
    // A Workload that is admitted again after it has shrunk is admitted only for the pods that are left.
    const int left =
        std::clamp(count_in(workload["spec"]["podSets"], count) - count_in(status["reclaimablePods"], 0), 0, count);
    for (const auto& [resource, amount] : read_resources(set["resourceUsage"]))
      add(admission.amounts, {{flavored(set["flavors"][resource].str(), resource), amount / count}}, left);
  }
  std::erase_if(admission.amounts, [](const auto& entry) { return entry.second == 0; });
  admission.foreign = !is_ours(workload);
  return admission;
}

std::optional<Rival> read_rival(JsonView workload) {
  const JsonView metadata = workload["metadata"];
  if (!workload || true_condition(workload, "QuotaReserved") || true_condition(workload, "Finished") ||
      metadata["deletionTimestamp"] || !is_active(workload))
    return std::nullopt;
  Workload tried;
  read_last_attempt(workload, tried);
  if (tried.unfit) return std::nullopt;
  Rival rival{.local_queue = metadata["namespace"].text() + "/" + workload["spec"]["queueName"].text(),
              .is_seat = read_role(metadata["labels"]) == Workload::Role::kSeat,
              .foreign = !is_ours(workload)};
  for (const auto& request : tried.charged.value_or(Resources())) rival.resources.insert(request.first);
  return rival;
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
                  .role = read_role(metadata["labels"]),
                  .queue = spec["queueName"].text(),
                  .priority = read_int(spec["priority"], 0),
                  .awaited_finalizer = awaited_finalizer(metadata),
                  .deleting = static_cast<bool>(metadata["deletionTimestamp"]),
                  .finished = static_cast<bool>(true_condition(workload, "Finished")),
                  .reserved = static_cast<bool>(true_condition(workload, "QuotaReserved")),
                  .pods_ready = static_cast<bool>(true_condition(workload, "PodsReady")),
                  .admitted_at = parse_time(true_condition(workload, "Admitted")["lastTransitionTime"].str()),
                  .eviction = read_eviction(evicted),
                  .eviction_reason = evicted["reason"].text(),
                  .approvers = metadata["annotations"][kueue::kAdmissionGatedBy].text(),
                  .job = read_steps_job(workload)};
  read_last_attempt(workload, result);
  result.placed = static_cast<bool>(workload.at_pointer("/status/admission/podSetAssignments/0/topologyAssignment"));
  if (const JsonView not_ready = condition_with(workload, "PodsReady", "False"); not_ready && result.admitted_at) {
    // Until the pods have been Ready once, Kueue counts from the admission.
    const bool recovers = not_ready["reason"].str() == kueue::kWaitForRecovery;
    result.not_ready_since = recovers ? parse_time(not_ready["lastTransitionTime"].str()) : result.admitted_at;
  }
  // StatusChange::kStartReadyClock renews a seat's condition Admitted, which must not make the seat younger.
  if (result.role == Workload::Role::kSeat && result.admitted_at)
    result.admitted_at = parse_time(true_condition(workload, "QuotaReserved")["lastTransitionTime"].str());
  if (auto admission = read_admission(workload)) result.held = std::move(admission->amounts);
  result.priority_class = spec["priorityClassRef"]["name"].text();
  result.has_pod_priority_class = spec["priorityClassRef"]["kind"].str() == "PriorityClass";
  result.digest = metadata["annotations"][mark::kDigest].text();
  result.owner_uids.reserve(metadata["ownerReferences"].size());
  for (const JsonView owner : metadata["ownerReferences"].items()) result.owner_uids.push_back(owner["uid"].text());
  for (const JsonView owner : metadata["ownerReferences"].items()) {
    if (result.role == Workload::Role::kPods || owner["uid"].str() != metadata["labels"][mark::kRun].str()) continue;
    result.run = std::make_shared<const RunRef>(
        RunRef{owner["apiVersion"].text(), owner["kind"].text(), result.ns, owner["name"].text(), owner["uid"].text()});
  }
  for (const JsonView set : spec["podSets"].items()) result.sets.push_back(read_set(set, workload["status"]));
  if (result.role == Workload::Role::kReservation) cut_to_admission(workload, result);
  for (const JsonView check : workload["status"]["admissionChecks"].items()) {
    if (check["state"].str() != "Ready") result.pending_checks.push_back(check["name"].text());
  }
  // For any other reason, Kueue itself makes the condition true again after a while.
  const auto not_requeued = condition_with(workload, "Requeued", "False")["reason"].str();
  result.dropped = evicted && !result.reserved && (not_requeued == "Preempted" || not_requeued == "NodeFailures");
  result.withdrawn = not_requeued == mark::kResizing;
  // The first release did not reserve a number of pods, and its runs go on without that limit.
  if (result.role == Workload::Role::kReservation && result.digest.empty()) {
    for (AdmittedSet& set : result.sets) set.flavors.erase(std::string(kPods));
  }
  // A Workload that has been activated again stays marked as deactivated until it is admitted.
  const bool active = is_active(workload);
  const bool stale = result.eviction && result.eviction->cause == Cause::kDeactivated && active && !result.reserved;
  // Kueue does not evict again what it has evicted already.
  const bool out_of_time = result.eviction && result.eviction->cause == Cause::kTimeLimit;
  if (!active && result.eviction && !out_of_time) result.eviction->cause = Cause::kDeactivated;
  if (stale || result.role == Workload::Role::kPlaceholder) result.eviction.reset();
  return result;
}

}  // namespace gangway
