#include "server/controller/writes.h"

#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "core/objects/explanation.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/placement.h"
#include "core/objects/pod_edit.h"
#include "core/objects/rendezvous.h"
#include "core/objects/workloads.h"
#include "kube/informer/informer.h"

namespace gangway::controller {
namespace {

using nlohmann::json;
using Requests = std::vector<kube::Request>;
using Role = Source::Role;

std::string run_path(const RunRef& run) {
  return resource_of(find_source(run.api_version, run.kind)->api).object(run.ns, run.name);
}

Requests resize_group(const GroupApi& api, const std::string& path, JsonView group, int count,
                      const kube::Request& create) {
  const JsonView metadata = group["metadata"];
  if (!metadata["deletionTimestamp"]) {
    if (group_minimum(group) == count) return {};
    if (api.resizable) return {kube::patch(path, kube::Patch::kMerge, resize_patch(api, count))};
  }
  Requests requests{kube::remove(path, metadata["uid"].str())};
  // Kubernetes keeps a PodGroup while a pod that has not ended names it, and the pods that wait for the new one do.
  if (metadata["finalizers"].size() > 0) {
    const json unprotected{{"metadata", {{"uid", metadata["uid"].str()}, {"finalizers", nullptr}}}};
    requests.push_back(kube::patch(path, kube::Patch::kMerge, to_text(unprotected)));
  }
  requests.push_back(create);
  return requests;
}

class Translator {
 public:
  Translator(const Context& context, Time now) : context_(context), now_(now) {}

  Write operator()(const action::WriteRun& write) const {
    const auto text_or_null = [](const std::string& text) { return text.empty() ? json() : json(text); };
    // The engine's own switch may by now say something else, such as that the run is cancelled.
    const bool switches = write.held && (*write.held || context_.hold == Hold::kOurs);
    json patch = switches ? engine().hold_patch(context_.run.kind, *write.held) : json::object();
    if (write.stop) patch = engine().stop_patch(context_.run.kind, *write.stop);
    if (write.message) patch.update(engine().message_patch(*write.message));
    if (write.ends_it) patch.update(engine().end_patch(now_));
    json& metadata = patch["metadata"];
    metadata["uid"] = context_.run.uid;
    if (write.ledger || write.held || write.stop || write.message) metadata["resourceVersion"] = context_.run_version;
    if (write.ledger)
      metadata["annotations"][mark::kLedger] = text_or_null(write_ledger(*write.ledger, context_.run.uid));
    if (write.held) metadata["annotations"][mark::kHeld] = text_or_null(*write.held ? "true" : "");
    if (write.stop) metadata["annotations"][mark::kHeld] = nullptr;
    if (write.receipt) metadata["annotations"][mark::kUsage] = text_or_null(*write.receipt);
    if (write.heard) metadata["labels"][mark::kNewcomer] = nullptr;
    if (write.waiting) metadata["annotations"][mark::kWaiting] = text_or_null(*write.waiting);
    if (write.waiting) metadata["annotations"][mark::kWaits] = text_or_null(write.waits);
    if (write.notices) metadata["annotations"][mark::kLine] = text_or_null(*write.notices);
    return {Role::kRun, context_.run.name, {kube::patch(run_path(context_.run), kube::Patch::kMerge, to_text(patch))}};
  }

  Write operator()(const action::Resume& resume) const {
    const auto path = run_path(context_.run);
    return {Role::kRun,
            context_.run.name,
            {},
            path,
            [path, resume, &engine = engine(), uid = context_.run.uid, now = now_](JsonView run) {
              const JsonPatch patch =
                  run["metadata"]["uid"].str() == uid ? engine.resume_patch(run, resume.instance, now) : JsonPatch();
              return patch.empty() ? Requests() : Requests{kube::patch(path, kube::Patch::kJson, patch.text())};
            }};
  }

  // A pod that was stopped early has made none.
  Write operator()(const action::CloseReport& close) const {
    const auto path = report_path(close.instance);
    return {std::nullopt, close.instance, {}, path, [path, &engine = engine()](JsonView report) {
              const JsonPatch patch = report ? engine.close_report(report) : JsonPatch();
              return patch.empty() ? Requests() : Requests{kube::patch(path, kube::Patch::kJson, patch.text())};
            }};
  }

  Write operator()(const action::RecordEvent& /*event*/) const { return {}; }

  Write operator()(const action::EnsurePodGroup& ensure) const {
    const GroupApi* api = group_api(ensure.placement);
    if (api == nullptr) return {};
    const kube::Resource groups = resource_of({api->group, api->version, api->kind, api->plural});
    const auto path = groups.object(context_.run.ns, ensure.name);
    const auto create = kube::post(groups.collection(context_.run.ns),
                                   group_object(*api, context_.run, ensure.name, ensure.count, ensure.priority_class));
    return {std::nullopt, ensure.name, {}, path, [api, path, create, count = ensure.count](JsonView group) {
              return group ? resize_group(*api, path, group, count, create) : Requests{create};
            }};
  }

  Write operator()(const action::Rehearse& rehearse) const {
    const auto path = kube::with_query(pod_path(rehearse.member), "dryRun", "All");
    const auto patch = PodEdit().ungate().as_strategic_merge(rehearse.member.uid, "");
    return {std::nullopt, rehearse.member.name, {kube::patch(path, kube::Patch::kStrategicMerge, patch)}};
  }

  Write operator()(const action::DeletePodGroup& removal) const {
    const GroupApi* api = group_api(removal.placement);
    if (api == nullptr) return {};
    const kube::Resource groups = resource_of({api->group, api->version, api->kind, api->plural});
    return {std::nullopt, removal.name, {kube::remove(groups.object(context_.run.ns, removal.name))}};
  }

  Write operator()(const action::EnsureService& ensure) const {
    const auto create =
        kube::post(services().collection(context_.run.ns), service_object(context_.run, ensure.name, ensure.gang));
    return {std::nullopt, ensure.name, {}, services().object(context_.run.ns, ensure.name), [create](JsonView service) {
              return service ? Requests() : Requests{create};
            }};
  }

  Write operator()(const action::DeleteService& removal) const {
    return {std::nullopt, removal.name, {kube::remove(services().object(context_.run.ns, removal.name))}};
  }

  Write operator()(const action::CreateWorkload& create) const {
    return {Role::kWorkload,
            create.workload.name,
            {kube::post(workloads().collection(context_.run.ns), workload_object(context_.run, create.workload))}};
  }

  Write operator()(const action::DeleteWorkload& remove) const {
    return {Role::kWorkload, remove.workload.name, {kube::remove(path_of(remove.workload), remove.workload.uid)}};
  }

  // The cache keeps too little of a Workload to rewrite its conditions.
  Write operator()(const action::ChangeStatus& change) const {
    const auto path = path_of(change.workload);
    return {Role::kWorkload, change.workload.name, {}, path, [path, change, now = now_](JsonView workload) {
              const auto patch = workload["metadata"]["uid"].str() == change.workload.uid
                                     ? status_patch(workload, change.change, now)
                                     : "";
              return patch.empty() ? Requests() : Requests{kube::patch(path + "/status", kube::Patch::kJson, patch)};
            }};
  }

  Write operator()(const action::SetPriority& set) const {
    return merge(set.workload, priority_patch(set.workload.uid, set.priority));
  }

  Write operator()(const action::UpdateWorkload& update) const {
    return merge(update.workload, update_patch(update.workload.uid, update.workload.version, update.wanted));
  }
  Write operator()(const action::Reclaim& reclaim) const {
    return merge(reclaim.workload, reclaim_patch(reclaim.workload.uid, reclaim.workload.version, reclaim.pods),
                 "/status");
  }
  Write operator()(const action::ChangeJob& change) const {
    return merge(change.workload, job_patch(change.workload.uid, change.change));
  }

  Write operator()(const action::Enqueue& enqueue) const {
    PodEdit changes;
    if (!enqueue.node_affinity.empty())
      changes.spec("affinity", {{"nodeAffinity", json::parse(enqueue.node_affinity)}});
    return edit(enqueue.pod, changes.enqueue(enqueue.entry).annotation(mark::kEnqueued, format_time(now_)));
  }
  Write operator()(const action::Relabel& relabel) const {
    return edit(relabel.pod, PodEdit().relabel(relabel.labels));
  }
  Write operator()(const action::Ungate& ungate) const {
    return edit(ungate.pod, PodEdit().ungate().start(ungate.marks));
  }
  Write operator()(const action::Exempt& exempt) const {
    return edit(exempt.pod, PodEdit().exempt(exempt.why).start(exempt.marks));
  }
  Write operator()(const action::Pay& pay) const {
    return edit(pay.pod, PodEdit().add(pay.additions, pay.tolerations).pay(pay.payment).start(pay.marks));
  }

  // With no container statuses, its engine expects no outputs of it.
  Write operator()(const action::Skip& skip) const {
    return end(skip.pod, "Succeeded", "Skipped: its gang started without it");
  }
  Write operator()(const action::Fail& fail) const { return end(fail.pod, "Failed", fail.message); }
  Write operator()(const action::Expire& expire) const {
    return edit(expire.pod, PodEdit().spec("activeDeadlineSeconds", 1));
  }

  Write operator()(const action::StopPod& stop) const {
    using By = action::StopPod::By;
    PodEdit changes;
    changes.stop(stop.stop);
    // The engine signals the pod whatever else has changed, and the mark must be there before the pod ends.
    if (stop.by == By::kEngine) return edit({stop.pod.name, stop.pod.uid, ""}, changes);
    changes.finalizer(mark::kFinalizer, true);
    if (stop.by == By::kDeadline) return edit(stop.pod, changes.spec("activeDeadlineSeconds", 1));
    return then_delete(stop.pod, changes);
  }

  Write operator()(const action::Remove& removal) const {
    PodEdit changes;
    changes.finalizer(kueue::kManaged, false).finalizer(mark::kFinalizer, false);
    if (!removal.engine_finalizer.empty()) changes.finalizer(removal.engine_finalizer, false);
    Write write = edit(removal.pod, changes);
    const auto path = pod_path(removal.pod);
    write.requests.push_back(removal.force ? kube::remove_at_once(path, removal.pod.uid)
                                           : kube::remove(path, removal.pod.uid));
    if (removal.report.empty()) return write;
    write.read_first = report_path(removal.report);
    write.from_current = [requests = write.requests, path = write.read_first, &engine = engine()](JsonView report) {
      Requests all;
      if (const JsonPatch patch = report ? engine.reopen_report(report) : JsonPatch(); !patch.empty())
        all.push_back(kube::patch(path, kube::Patch::kJson, patch.text()));
      all.insert(all.end(), requests.begin(), requests.end());
      return all;
    };
    return write;
  }

  Write operator()(const action::RemoveFinalizers& removal) const {
    PodEdit changes;
    if (removal.gates) changes.remove_all_gates();
    if (removal.our_finalizer) changes.finalizer(mark::kFinalizer, false);
    if (removal.queue_finalizer) changes.finalizer(kueue::kManaged, false);
    if (!removal.engine_finalizer.empty()) changes.finalizer(removal.engine_finalizer, false);
    return edit({removal.pod.name, removal.pod.uid, ""}, changes);
  }

  Write operator()(const action::Explain& explain) const {
    const auto path = pod_path(explain.pod) + "/status";
    if (explain.is_new)
      return {Role::kPod,
              explain.pod.name,
              {kube::patch(path, kube::Patch::kJson, first_explanation(explain.pod.version, explain.message, now_))}};
    return {
        Role::kPod,
        explain.pod.name,
        {kube::patch(path, kube::Patch::kStrategicMerge, next_explanation(explain.pod.uid, explain.message, now_))}};
  }

 private:
  static kube::Resource services() { return {"", "v1", "services"}; }
  static kube::Resource workloads() { return resource_of(find_source(kueue::kGroup, "Workload")->api); }
  [[nodiscard]] const Engine& engine() const {
    return *find_source(context_.run.api_version, context_.run.kind)->engine;
  }
  [[nodiscard]] std::string path_of(const action::Target& workload) const {
    return workloads().object(context_.run.ns, workload.name);
  }
  [[nodiscard]] std::string report_path(const std::string& instance) const {
    return resource_of(engine().report_kind().value_or(ApiKind())).object(context_.run.ns, instance);
  }
  [[nodiscard]] std::string pod_path(const action::Target& pod) const {
    return kube::Resource{"", "v1", "pods"}.object(context_.run.ns, pod.name);
  }

  [[nodiscard]] const GroupApi* group_api(Placement placement) const {
    const auto served = context_.schedulers.find(placement);
    return served == context_.schedulers.end() ? nullptr : find_group_api(placement, served->second);
  }

  [[nodiscard]] Write merge(const action::Target& workload, std::string patch, const std::string& part = "") const {
    return {
        Role::kWorkload, workload.name, {kube::patch(path_of(workload) + part, kube::Patch::kMerge, std::move(patch))}};
  }

  [[nodiscard]] Write edit(const action::Target& pod, const PodEdit& changes) const {
    return {
        Role::kPod,
        pod.name,
        {kube::patch(pod_path(pod), kube::Patch::kStrategicMerge, changes.as_strategic_merge(pod.uid, pod.version))}};
  }

  [[nodiscard]] Write end(const action::Target& pod, std::string_view phase, std::string_view message) const {
    const json patch{{"metadata", {{"uid", pod.uid}, {"resourceVersion", pod.version}}},
                     {"status", {{"phase", phase}, {"reason", mark::kEndedByUs}, {"message", message}}}};
    return {Role::kPod, pod.name, {kube::patch(pod_path(pod) + "/status", kube::Patch::kMerge, to_text(patch))}};
  }

  [[nodiscard]] Write then_delete(const action::Target& pod, const PodEdit& changes) const {
    Write write = edit(pod, changes);
    write.requests.push_back(kube::remove(pod_path(pod), pod.uid));
    return write;
  }

  const Context& context_;
  Time now_;
};

}  // namespace

Write write_for(const Action& action, const Context& context, Time now) {
  return std::visit(Translator(context, now), action);
}

}  // namespace gangway::controller
