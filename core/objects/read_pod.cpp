#include <algorithm>

#include "core/base/text.h"
#include "core/model/kubernetes/containers.h"
#include "core/model/run/engine.h"
#include "core/model/stored/names.h"
#include "core/objects/disruption.h"
#include "core/objects/fields.h"
#include "core/objects/hindrance.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/placement.h"
#include "core/objects/read.h"

namespace gangway {
namespace {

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
                                                 stored["group"].text(), stored["seatIn"].text()});
}

std::shared_ptr<const Stop> read_stop_marks(JsonView annotations) {
  if (!annotations[mark::kStopped]) return nullptr;
  JsonParser parser;
  const JsonView stored = parser.try_parse(annotations[mark::kStop].str());
  return std::make_shared<const Stop>(
      read_stop(annotations[mark::kStopped].str(), stored["cause"].str(), stored["again"].is_true()));
}

// Without those that we add, which the webhook's rules never saw, and which would be a seventh of a cached pod.
Labels labels_for_rules(JsonView map) {
  Labels labels;
  for (const auto [key, value] : map.members()) {
    const bool ours = key == mark::kManaged || key == kueue::kManaged || key == kueue::kGroupIndex ||
                      (key == kueue::kGroupName && tag_in(value.str()));
    if (!ours) labels.emplace_back(key, value.text());
  }
  return labels;
}

// Gives `traits` the queue labels that the pod was made with.
void put_back_queue_labels(JsonView pod, const QueueLabels& actual, PodTraits& traits) {
  const JsonView annotations = pod["metadata"]["annotations"];
  const QueueLabels own = labels_noted_in(pod, mark::kMadeWith);
  const auto put_back = [&](Key key, const std::string& value, const std::string& now) {
    if (value == now) return;
    std::erase_if(traits.labels, [&](const auto& label) { return label.first == key_name(key); });
    if (!value.empty()) traits.labels.emplace_back(key_name(key), value);
    const bool is_annotated = annotations[key_name(key)] || annotations[std::string(kKeptPrefix).append(key_name(key))];
    if (is_annotated) return;
    if (value.empty()) return traits.settings.erase(key);
    traits.settings.set(key, value);
  };
  put_back(Key::kQueue, own.queue, actual.queue);
  put_back(Key::kPriorityClass, own.priority_class, actual.priority_class);
}

PodTraits read_traits(JsonView pod, const QueueLabels& actual) {
  const JsonView metadata = pod["metadata"];
  const PodResources resources = read_pod_resources(pod["spec"]);
  PodTraits traits{.labels = labels_for_rules(metadata["labels"]),
                   .settings = read_settings(metadata),
                   .shape = read_shape(pod, resources),
                   .init_surplus = init_surplus(resources),
                   .priority_class_name = pod["spec"]["priorityClassName"].text(),
                   .approvers = metadata["annotations"][kueue::kAdmissionGatedBy].text(),
                   .scheduler_group = scheduler_group_of(pod)};
  put_back_queue_labels(pod, actual, traits);
  traits.labels.shrink_to_fit();
  return traits;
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
  pod.in_pod_set_group = static_cast<bool>(annotations[kueue::kPodSetGroup]);
  pod.group_index = read_int(labels[kueue::kGroupIndex], -1);
  pod.enqueued_at = parse_time(annotations[mark::kEnqueued].str()).value_or(Time());
  pod.payment = read_payment(annotations[mark::kPaidBy].str());
  if (pod.payment) pod.group = pod.payment->group;
  pod.stop = read_stop_marks(annotations);
  for (const Rendezvous each : {Rendezvous::kEnv, Rendezvous::kTorch}) {
    if (annotations[mark::kVariables].str() == rendezvous_name(each)) pod.rendezvous = each;
  }
  pod.has_rank_zero = annotations[mark::kRank].str() == "0";
  pod.round = annotations[mark::kRound].text();
  pod.ungated_at = parse_time(annotations[mark::kUngated].str());
  const auto count = [&](std::string_view key) { return std::clamp(read_int(annotations[key], 0), 0, 1 << 30); };
  pod.requeues = {count(mark::kRequeues), count(mark::kLosses)};
  pod.end_hidden = !pod.ended() && annotations[mark::kEnded];
  if (!pod.end_hidden) return;
  pod.phase = Pod::Phase::kFailed;
  // The first release wrote "true", and only for Tekton, where the time does not matter.
  pod.ended_at = parse_time(annotations[mark::kEnded].str()).value_or(Time());
}

}  // namespace

QueueLabels read_queue_labels(JsonView pod) {
  const JsonView labels = pod["metadata"]["labels"];
  return {labels[key_name(Key::kQueue)].text(), labels[key_name(Key::kPriorityClass)].text()};
}

QueueLabels labels_noted_in(JsonView pod, std::string_view annotation) {
  const auto noted = pod["metadata"]["annotations"][annotation].str();
  const auto comma = noted.find(',');
  if (comma == std::string_view::npos) return read_queue_labels(pod);
  return {std::string(noted.substr(0, comma)), std::string(noted.substr(comma + 1))};
}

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
  const QueueLabels actual = read_queue_labels(pod);
  Pod result{.name = metadata["name"].text(),
             .uid = metadata["uid"].text(),
             .version = metadata["resourceVersion"].text(),
             .created = parse_time(metadata["creationTimestamp"].str()).value_or(Time()),
             .origin = std::move(origin),
             .traits = std::make_shared<const PodTraits>(read_traits(pod, actual)),
             .queue_labels = labels_noted_in(pod, mark::kQueuedAs),
             .phase = read_phase(pod["status"]["phase"].str()),
             .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
             .on_node = !spec["nodeName"].str().empty(),
             .started = has_started(pod["status"]),
             .eviction = read_eviction(true_condition(pod, "TerminationTarget")),
             .disruption = read_disruption(pod)};
  if (result.origin.only_sidecars_failed) result.phase = Pod::Phase::kSucceeded;
  if (result.origin.past_deadline && !result.disruption)
    result.disruption = Eviction{Cause::kOwnLimit, "its deadline has passed"};
  result.killed = result.phase == Pod::Phase::kRunning && condition_with(pod, "PodReadyToStartContainers", "False");
  if (!result.started) result.initialized_at = last_exit(pod["status"]["initContainerStatuses"]);
  if (result.ended()) result.ended_at = last_exit(pod["status"]["containerStatuses"]);
  if (result.terminating) {
    result.kill_at = parse_time(metadata["deletionTimestamp"].str()).value_or(Time());
    result.deleted_at = result.kill_at - std::chrono::seconds(read_int(metadata["deletionGracePeriodSeconds"], 0));
  }
  result.started_at = parse_time(pod["status"]["startTime"].str()).value_or(Time());
  if (const JsonView said = condition_with(pod, mark::kAdmitted, "False"))
    result.explanation = std::make_shared<const Explanation>(
        Explanation{said["message"].text(), parse_time(said["lastProbeTime"].str()).value_or(Time())});
  result.expiring = spec["activeDeadlineSeconds"].integer() == 1;
  result.relabelled = actual != result.queue_labels;
  read_marks(pod, result);
  if (result.gated && !result.enqueued) result.tolerations = spec["tolerations"].text();
  if (result.managed && result.running() && !result.started) result.hindrance = read_hindrance(pod);
  return result;
}

}  // namespace gangway
