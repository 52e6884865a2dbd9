#include "core/objects/workloads.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/model/stored/names.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/read.h"

namespace gangway {
namespace {

using nlohmann::json;

std::string_view role_name(Workload::Role role) { return role == Workload::Role::kSlots ? "slots" : "reservation"; }

json pod_set(const PodSet& set, std::string_view name, bool as_overhead) {
  json requests = json::object();
  for (const auto& [resource, amount] : set.shape.requests) requests[resource] = format_quantity(amount);
  json spec = set.shape.node_constraints.empty() ? json::object() : json::parse(set.shape.node_constraints);
  spec["restartPolicy"] = "Never";
  spec["containers"] = json::array();
  if (as_overhead) {
    spec["overhead"] = requests;
  } else {
    // The template never becomes a pod. Equal limits keep a LimitRange's default limits from falling below the
    // requests.
    spec["containers"].push_back(
        {{"name", "reserved"}, {"image", "none"}, {"resources", {{"requests", requests}, {"limits", requests}}}});
  }
  return {{"name", name}, {"count", set.count}, {"template", {{"spec", std::move(spec)}}}};
}

// Null for a priority of no class, which in a merge patch removes the field.
json class_reference(const Priority& priority) {
  if (priority.class_name.empty()) return nullptr;
  return {{"group", priority.is_pod_class ? "scheduling.k8s.io" : kueue::kGroup},
          {"kind", priority.is_pod_class ? "PriorityClass" : "WorkloadPriorityClass"},
          {"name", priority.class_name}};
}

void write_spec(const NewWorkload& workload, json& object) {
  json& spec = object["spec"];
  spec = {{"queueName", workload.queue},
          {"priority", workload.priority.value},
          {"priorityClassRef", class_reference(workload.priority)}};
  if (workload.sets.empty()) return;
  for (const PodSet& set : workload.sets) {
    const auto name = fmt::format("{}-{}", role_name(workload.role), spec["podSets"].size());
    spec["podSets"].push_back(pod_set(set, name, workload.as_overhead));
  }
  for (const auto& [key, value] : workload.provisioning) object["metadata"]["annotations"][key] = value;
  object["metadata"]["annotations"][mark::kDigest] = workload.digest();
}

class Conditions {
 public:
  Conditions(JsonView workload, Time now) : workload_(workload), now_(now) {
    if (const JsonView list = workload["status"]["conditions"]) list_ = json::parse(list.dump());
  }

  void set(std::string_view type, bool status, std::string_view reason, std::string_view message,
           Duration from_now = {}) {
    auto found = std::find_if(list_.begin(), list_.end(), [&](const json& each) { return each["type"] == type; });
    if (found == list_.end()) found = list_.insert(list_.end(), json());
    *found = {{"type", type},
              {"status", status ? "True" : "False"},
              {"reason", reason},
              {"message", message},
              {"lastTransitionTime", format_time(now_ + from_now)},
              {"observedGeneration", workload_["metadata"]["generation"].integer().value_or(1)}};
  }

  [[nodiscard]] const json& list() const { return list_; }

 private:
  JsonView workload_;
  Time now_;
  json list_ = json::array();
};

}  // namespace

json metadata_owned_by(const RunRef& run, std::string_view name) {
  json metadata{{"name", name}, {"namespace", run.ns}};
  metadata["labels"][mark::kRun] = run.uid;
  metadata["ownerReferences"].push_back(
      {{"apiVersion", run.api_version}, {"kind", run.kind}, {"name", run.name}, {"uid", run.uid}});
  return metadata;
}

std::string workload_object(const RunRef& run, const NewWorkload& workload) {
  json object{{"apiVersion", fmt::format("{}/{}", kueue::kGroup, kueue::kVersion)},
              {"kind", "Workload"},
              {"metadata", metadata_owned_by(run, workload.name)}};
  object["metadata"]["labels"][mark::kRole] = role_name(workload.role);
  if (workload.role == Workload::Role::kSeat) object["metadata"]["labels"][mark::kSeat] = "true";
  write_spec(workload, object);
  json& spec = object["spec"];
  if (workload.priority.class_name.empty()) spec.erase("priorityClassRef");
  return to_text(object);
}

std::string status_patch(JsonView current, StatusChange change, Time now) {
  const Workload workload = read_workload(current);
  Conditions conditions(current, now);
  json status;
  const auto give_back = [&](std::string_view why) {
    conditions.set("QuotaReserved", false, "Pending", why);
    conditions.set("Admitted", false, "NoReservation", "The workload has no reservation");
    conditions.set("PodsReady", false, "WaitForStart", "Not admitted");
    status["admission"] = nullptr;
  };
  if (workload.finished) return "";
  switch (change) {
    case StatusChange::kFinish:
      conditions.set("Finished", true, "Failed", "None of its pods will run any more");
      break;
    case StatusChange::kPodsReady:
      if (!workload.admitted()) return "";
      conditions.set("PodsReady", true, "Started", "Gangway starts the steps as their turn comes");
      break;
    // Kueue rewrites this condition only if its status or reason is wrong, and would put True back at once.
    case StatusChange::kStopReadyClock:
      if (!workload.admitted() || !workload.not_ready_since) return "";
      conditions.set("PodsReady", false, kueue::kWaitForRecovery,
                     "All its containers have started, so Gangway has stopped this clock", std::chrono::years(10));
      break;
    case StatusChange::kStartReadyClock:
      if (workload.admitted() && workload.role == Workload::Role::kSeat) {
        // Kueue gives pods their whole time to start only from an admission, and a seat's may be minutes old.
        conditions.set("Admitted", true, "Admitted", "The workload has been handed to another step");
        conditions.set("PodsReady", false, "WaitForStart", "Its step has yet to start");
        break;
      }
      if (!workload.admitted() || workload.not_ready_since <= now) return "";
      conditions.set("PodsReady", false, kueue::kWaitForRecovery, "Some of its containers have yet to start");
      break;
    case StatusChange::kRequeue:
      if (!workload.eviction || !workload.reserved) return "";
      // As Kueue's own job reconciler does it. After any other eviction, Kueue decides when the Workload may return.
      conditions.set("Requeued", workload.eviction_reason == "Preempted" || workload.eviction_reason == "NodeFailures",
                     workload.eviction_reason, workload.eviction->detail);
      give_back(workload.eviction->detail);
      break;
    case StatusChange::kWithdraw:
      if (!workload.admitted()) return "";
      give_back("Its pods need more than it holds");
      status["reclaimablePods"] = nullptr;
      conditions.set("Requeued", false, mark::kResizing, "Its pod sets are being changed");
      break;
    case StatusChange::kReturn:
      if (!workload.withdrawn) return "";
      conditions.set("Requeued", true, "Resized", "Its pod sets have been changed");
      break;
  }
  status["conditions"] = conditions.list();
  JsonPatch patch;
  patch.test("/metadata/resourceVersion", workload.version);
  patch.merge(current["status"], status, "/status");
  return patch.text();
}

std::string update_patch(std::string_view uid, std::string_view version, const NewWorkload& workload) {
  json patch{{"metadata", {{"uid", uid}, {"resourceVersion", version}}}};
  write_spec(workload, patch);
  return to_text(patch);
}

std::string reclaim_patch(std::string_view uid, std::string_view version, const std::map<std::string, int>& pods) {
  json patch{{"metadata", {{"uid", uid}, {"resourceVersion", version}}}};
  for (const auto& [name, count] : pods)
    patch["status"]["reclaimablePods"].push_back({{"name", name}, {"count", count}});
  return to_text(patch);
}

std::string job_patch(std::string_view uid, JobChange change) {
  json patch{{"metadata", {{"uid", uid}}}, {"spec", {{"active", change == JobChange::kResume}}}};
  patch["metadata"]["annotations"][mark::kPaused] = change == JobChange::kPause ? json("true") : json();
  return to_text(patch);
}

std::string priority_patch(std::string_view uid, int priority) {
  return to_text({{"metadata", {{"uid", uid}}}, {"spec", {{"priority", priority}}}});
}

}  // namespace gangway
