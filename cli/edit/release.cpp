// Removes every hold that Gangway caused, with no help from Gangway.
//
// Kueue deletes a pod of its own that runs without admission, and every pod of a Workload that is deleted. So pods are
// first taken from Kueue, their Workloads are then finished, and only then do the gates go. A run that is cut short at
// any point can be repeated.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "cli/cluster_view.h"
#include "cli/edit/stakes.h"
#include "cli/terminal.h"
#include "core/engines/engines.h"
#include "core/model/stored/marks.h"
#include "core/objects/explanation.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/placement.h"
#include "core/objects/pod_edit.h"
#include "core/objects/read.h"
#include "core/objects/workloads.h"

namespace gangway::cli {
namespace {

using nlohmann::json;

// In place of "true": the loop leaves such a pod alone, and a second try still finds it.
constexpr std::string_view kReleasing = "releasing";

class Release {
 public:
  explicit Release(const Flags& flags) : session_(flags), dry_run_(flags.dry_run) {}

  int run() {
    end_leaving();
    std::vector<JsonView> taken;
    for (const JsonView pod : list(pods_, mark::kManaged)) {
      if (take_from_kueue(pod)) taken.push_back(pod);
    }
    finish_workloads();
    const auto runs = list_runs();
    for (const JsonView pod : taken) let_go(pod);
    // Kueue may have been making one for a pod just as we took that.
    if (!dry_run_) finish_workloads();
    for (const auto& [source, run] : runs) release_run(*source, run);
    // After the runs, or a loop that still runs would stop the jobs again.
    resume_jobs();
    delete_leases();
    print(fmt::format("{} {}, {} and {}.\n", dry_run_ ? "Would release" : "Released", counted(pods_freed_, "pod"),
                      counted(workloads_freed_, "Workload"), counted(runs_freed_, "run")));
    warn_of_opt_ins();
    return failed_ ? 1 : 0;
  }

 private:
  std::vector<JsonView> list(const kube::Resource& resource, std::string_view labels = "") {
    Objects objects = session_.list(resource, {session_.ns(), std::string(labels)});
    if (!objects.failure.empty()) fail(resource.name(), objects.failure);
    return std::move(objects.items);
  }

  // First, or the hooks would hold the new pods of the runs that are released. A team may not be allowed to, and then
  // the runs' own marks decide.
  void end_leaving() {
    const kube::Resource namespaces{"", "v1", "namespaces", false};
    const json patch{{"metadata", {{"labels", {{mark::kLeaving, nullptr}}}}}};
    for (const JsonView ns : session_.list(namespaces, {.labels = std::string(mark::kLeaving)}).items) {
      if (!dry_run_ && (session_.ns().empty() || ns["metadata"]["name"].str() == session_.ns()))
        session_.send(kube::patch(path_of(namespaces, ns), kube::Patch::kMerge, to_text(patch)));
    }
  }

  // After the pods, so that a pod's run can be missing only because it is gone.
  std::vector<std::pair<const Source*, JsonView>> list_runs() {
    std::vector<std::pair<const Source*, JsonView>> all;
    const bool failed_before = std::exchange(failed_, false);
    for (const Source& source : sources()) {
      if (source.role != Source::Role::kRun) continue;
      for (const JsonView object : list(resource_of(source.api))) {
        all.emplace_back(&source, object);
        runs_.emplace(object["metadata"]["uid"].text(), source.engine->read_run(object, no_templates_));
      }
    }
    knows_all_runs_ = !failed_;
    failed_ |= failed_before;
    return all;
  }

  static std::string path_of(const kube::Resource& resource, JsonView object, std::string_view subresource = "") {
    return resource.object(object["metadata"]["namespace"].str(), object["metadata"]["name"].str(), subresource);
  }

  bool write(const kube::Resource& resource, JsonView object, kube::Patch type, std::string body) {
    return send(resource, object, kube::patch(path_of(resource, object), type, std::move(body)));
  }

  bool send(const kube::Resource& resource, JsonView object, kube::Request request) {
    if (dry_run_) return true;
    const auto response = session_.send(std::move(request));
    if (response.ok() || response.status == kube::kNotFound) return true;
    fail(fmt::format("{} {}", resource.name(), object_key(object)), response.message());
    return false;
  }

  // A pod in a group of its author's making is Kueue's with or without Gangway.
  static bool stays_with_kueue(const Pod& pod) { return pod.in_authors_group && pod.enqueued; }

  bool take_from_kueue(JsonView object) {
    const Pod pod = read_pod(object, {.run = shared({})});
    PodEdit edit;
    edit.label(mark::kManaged, kReleasing).finalizer(mark::kFinalizer, false);
    if (!stays_with_kueue(pod)) edit.label(kueue::kManaged, nullptr).finalizer(kueue::kManaged, false);
    if (!write(pods_, object, kube::Patch::kStrategicMerge, edit.as_strategic_merge(pod.uid, ""))) return false;
    if (!stays_with_kueue(pod)) pod_uids_.insert(pod.uid);
    return true;
  }

  void let_go(JsonView object) {
    const Pod pod = read_pod(object, origin_of(object).value_or(Origin{.run = shared({}), .helper = true}));
    static const Run gone = [] {
      Run run;
      run.ended = true;
      return run;
    }();
    const auto run = runs_.find(pod.origin.run->uid);
    if (run != runs_.end() ? is_abandoned(run->second, pod) : knows_all_runs_ && is_abandoned(gone, pod)) {
      if (send(pods_, object, kube::remove(path_of(pods_, object), pod.uid)))
        announce("abandoned pod", object, "deleted");
      return;
    }
    // The pod's kubelet waits for an end that was never stored.
    if (pod.end_hidden) {
      if (send(pods_, object, kube::remove_at_once(path_of(pods_, object), pod.uid)))
        announce("stopped pod", object, "deleted");
      return;
    }
    if (pod.waiting() && tag_in(pod.traits->scheduler_group) && groups_.insert(pod.traits->scheduler_group).second)
      make_group(object, pod);
    if (pod.explanation)
      send(pods_, object,
           kube::patch(path_of(pods_, object, "status"), kube::Patch::kStrategicMerge,
                       next_explanation(pod.uid, "", Time())));
    ungate(object, pod);
  }

  // A gang scheduler leaves a pod Pending until its group exists. With a minimum of one, each starts when it can.
  void make_group(JsonView object, const Pod& pod) {
    for (const GroupApi& api : group_apis()) {
      if (dry_run_ || !names_group_of(object, api)) continue;
      const kube::Resource groups{std::string(api.group), std::string(api.version), std::string(api.plural)};
      const auto response = session_.send(kube::post(
          groups.collection(pod.origin.run->ns),
          group_object(api, *pod.origin.run, pod.traits->scheduler_group, 1, pod.traits->priority_class_name)));
      if (response.ok() || response.status == kube::kConflict) return;
      if (response.status != kube::kNotFound)
        return fail(groups.name() + " " + pod.traits->scheduler_group, response.message());
    }
  }

  void ungate(JsonView object, const Pod& pod) {
    PodEdit edit;
    edit.label(mark::kManaged, nullptr);
    if (pod.gated || pod.queue_gated || has_gate(object, kueue::kTopologyGate))
      stays_with_kueue(pod) ? edit.ungate() : edit.remove_all_gates();
    const bool was_held =
        pod.gated || pod.finalizer || ((pod.queue_gated || pod.queue_finalizer) && !stays_with_kueue(pod));
    if (write(pods_, object, kube::Patch::kStrategicMerge, edit.as_strategic_merge(pod.uid, "")) && was_held) {
      announce("pod", object);
      ++pods_freed_;
    }
  }

  void finish_workloads() {
    for (const JsonView object : list(workloads_)) {
      const Workload workload = read_workload(object);
      const bool ours = tag_in(workload.name) || std::ranges::any_of(workload.owner_uids, [&](const auto& uid) {
                          return pod_uids_.contains(uid);
                        });
      if (!ours || !finish(object) || workload.finished) continue;
      announce("Workload", object);
      ++workloads_freed_;
    }
  }

  // Kueue keeps writing to it, so each try starts from what is there now.
  bool finish(JsonView object) {
    if (dry_run_) return true;
    kube::Response response;
    for (int tries = 0; tries < kMostTries; ++tries) {
      JsonPatch unpin;
      int index = 0;
      for (const JsonView finalizer : object["metadata"]["finalizers"].items()) {
        const auto pointer = fmt::format("/metadata/finalizers/{}", index++);
        if (finalizer.str() != kueue::kWorkloadFinalizer) continue;
        unpin.test(pointer, kueue::kWorkloadFinalizer);
        unpin.remove(pointer);
      }
      const std::string status = status_patch(object, StatusChange::kFinish, wall_clock());
      if (status.empty() && unpin.empty()) return true;
      response = session_.send(kube::patch(path_of(workloads_, object, status.empty() ? "" : "status"),
                                           kube::Patch::kJson, status.empty() ? unpin.text() : status));
      const auto current = response.ok() ? response : session_.send(kube::get(path_of(workloads_, object)));
      if (current.status == kube::kNotFound) return true;
      if (!current.ok()) break;
      object = session_.parse(current);
    }
    fail("Workload " + object_key(object), response.message());
    return false;
  }

  // A job that `pause --now` has stopped goes back into its queue.
  void resume_jobs() {
    for (const JsonView object : list(workloads_)) {
      if (!object["metadata"]["annotations"][mark::kPaused]) continue;
      json patch;
      patch["metadata"]["uid"] = object["metadata"]["uid"].str();
      patch["metadata"]["annotations"][mark::kPaused] = nullptr;
      patch["spec"]["active"] = true;
      if (!write(workloads_, object, kube::Patch::kMerge, to_text(patch))) continue;
      announce("Workload", object, "reactivated");
      ++workloads_freed_;
    }
  }

  // The Leases are in Gangway's namespace. Without Gangway they hold nothing up, so a team that may not see them goes
  // on.
  void delete_leases() {
    const kube::Resource leases{"coordination.k8s.io", "v1", "leases"};
    const std::string of = session_.ns().empty() ? "" : "=" + session_.ns();
    const Objects found = session_.list(leases, {.labels = std::string(mark::kKeyOf) + of});
    if (!found.failure.empty()) complain("The Leases of concurrency keys, if there are any, stay: " + found.failure);
    for (const JsonView lease : found.items) {
      if (send(leases, lease, kube::remove(path_of(leases, lease)))) announce("Lease", lease, "deleted");
    }
  }

  // The field that holds a run may also cancel it, so a patch is right only for the version that was read.
  void release_run(const Source& source, JsonView object) {
    const auto path = path_of(resource_of(source.api), object);
    const auto& marks = mark::kWith<mark::kReleased>;
    for (int tries = 1; std::ranges::any_of(marks, [&](auto key) { return !!object["metadata"]["annotations"][key]; });
         ++tries) {
      const Run run = source.engine->read_run(object, no_templates_);
      json patch = run.hold == Hold::kOurs ? source.engine->hold_patch(source.api.kind, false) : json::object();
      if (run.message > "") patch.update(source.engine->message_patch(""));
      patch["metadata"]["resourceVersion"] = run.version;
      for (const auto key : marks) patch["metadata"]["annotations"][key] = nullptr;
      if (run.newcomer) patch["metadata"]["labels"][mark::kNewcomer] = nullptr;
      auto response =
          dry_run_ ? kube::Response{200} : session_.send(kube::patch(path, kube::Patch::kMerge, to_text(patch)));
      if (response.ok()) {
        if (run.hold != Hold::kOurs && !run.ledger.pause) return;
        ++runs_freed_;
        return announce(source.api.kind, object);
      }
      if (response.status == kube::kConflict && tries < kMostTries) response = session_.send(kube::get(path));
      if (response.status == kube::kNotFound) return;
      if (!response.ok()) return fail(fmt::format("{} {}", source.api.kind, object_key(object)), response.message());
      object = session_.parse(response);
    }
  }

  void warn_of_opt_ins() {
    const auto hooks = session_.list({"admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations", false},
                                     {.labels = std::string(kInstalled)});
    if (hooks.failure.empty() && hooks.items.empty()) return;
    for (const JsonView ns :
         session_.list({"", "v1", "namespaces", false}, {.labels = fmt::format("{}=true", mark::kEnabled)}).items) {
      const auto name = ns["metadata"]["name"].str();
      if (!session_.ns().empty() && name != session_.ns()) continue;
      complain(
          fmt::format("New pods in {0} will be held again, or refused while Gangway is down. To stop that: kubectl "
                      "label namespace {0} {1}-",
                      name, mark::kEnabled));
    }
  }

  void announce(std::string_view kind, JsonView object, std::string_view what = "released") const {
    print_line(fmt::format("{} {} {}{}", kind, object_key(object), what, dry_run_ ? " (dry run)" : ""));
  }

  void fail(std::string_view what, std::string_view why) {
    complain(fmt::format("error: {}: {}", what, why));
    failed_ = true;
  }

  Session session_;
  bool dry_run_;
  const kube::Resource pods_{"", "v1", "pods"};
  const kube::Resource workloads_ = kueue_resource("workloads", true);
  const Cache no_templates_;
  // By UID.
  std::map<std::string, Run> runs_;
  bool knows_all_runs_ = false;
  std::set<std::string> pod_uids_;
  std::set<std::string> groups_;
  int pods_freed_ = 0;
  int workloads_freed_ = 0;
  int runs_freed_ = 0;
  bool failed_ = false;
};

}  // namespace

int release_command(const Flags& flags) {
  if (flags.wait && !wait_for_runs(flags)) return 1;
  Session session(flags);
  ClusterView cluster;
  view_cluster(session, flags, cluster);
  const Stakes stakes = stakes_of(cluster.cache, wall_clock());
  for (const std::string& line : stakes.lines) print_line(line);
  if (stakes.breaks_key && !flags.force && !flags.dry_run)
    throw InputError(
        "more runs could then work under one key than it allows; use --wait to let them finish, or --force");
  return Release(flags).run();
}

}  // namespace gangway::cli
