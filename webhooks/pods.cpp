#include "webhooks/pods.h"

#include <fmt/core.h>

#include "backends/kueue_keys.h"
#include "backends/placement.h"
#include "backends/pod_edit.h"
#include "backends/read.h"
#include "engines/engines.h"
#include "model/assign.h"
#include "model/names.h"
#include "planner/shortcuts.h"

namespace gangway::webhooks {
namespace {

std::optional<Pod> read_engines_pod(const Request& request) {
  auto origin = origin_of(request.object);
  if (!origin) return std::nullopt;
  origin->run.ns = request.ns;
  return read_pod(request.object, std::move(*origin));
}

// A cached run that has ended says nothing of a new pod: it is being retried.
const Run* run_of(const Pod& pod, const Inventory& inventory) {
  const Run* run = inventory.find_run(run_key(pod.origin.run));
  return run != nullptr && !run->ended ? run : nullptr;
}

void place(PodEdit& edit, const Claim& claim, const Inventory& inventory) {
  const auto& schedulers = inventory.queues().schedulers;
  const auto served = schedulers.find(claim.policy.placement);
  if (served == schedulers.end() || std::get<Members>(claim.demand).gang == Gang::kNone) return;
  if (const GroupApi* api = find_group_api(served->first, served->second))
    join_group(edit, *api, claim.id, inventory.config());
}

std::string what_would_happen(const std::optional<Claim>& claim) {
  if (!claim || std::holds_alternative<Undecided>(claim->demand)) return "would be queued once its run is known";
  if (!claim->policy.problem.empty()) return "would fail: " + claim->policy.problem;
  const auto* members = std::get_if<Members>(&claim->demand);
  if (members == nullptr) return "would not be queued";
  const auto size = members->size ? fmt::format(" of {}", *members->size) : "";
  return fmt::format("would wait in queue {}{}", claim->policy.queue,
                     members->gang == Gang::kNone ? "" : " with " + claim->title + size);
}

}  // namespace

Verdict admit_pod(const Request& request, const Inventory& inventory) {
  const Site site = inventory.site(request.ns);
  auto pod = site.ns.mode == Mode::kOff ? std::nullopt : read_engines_pod(request);
  if (!pod) return {};
  PodEdit edit;
  // Kueue's hook has run first and filled in its default, which is no setting of the author's.
  if (const Setting* queue = pod->settings.find(Key::kQueue);
      pod->bound && !pod->managed && queue != nullptr && queue->value == "default") {
    pod->settings.erase(Key::kQueue);
    edit.label(key_name(Key::kQueue), nullptr);
  }
  pod->bound = false;
  pod->exempt.reset();

  const Run* run = run_of(*pod, inventory);
  static const Run unknown;
  if (run == nullptr && pod->origin.helper) run = &unknown;
  std::optional<Claim> claim;
  if (run != nullptr) claim = claim_for(*run, *pod, site);
  if (site.ns.mode == Mode::kObserve)
    return {PodEdit().annotation(mark::kObserved, what_would_happen(claim)).as_json_patch(request.object)};

  edit.adopt(request.object, pod->own_group);
  const bool certain = claim && is_certain(*run, *pod, *claim, site);
  if (const auto* exempt = certain ? std::get_if<Exempt>(&claim->demand) : nullptr) {
    // A step can pass itself off as a helper, and only the loop can count them.
    const bool must_count = exempt->why == Exemption::kHelper && !pod->origin.helper;
    if (!must_count) return {edit.exempt(exempt->why).as_json_patch(request.object)};
  }
  if (pod->on_node)
    return {.denial = "spec.nodeName would start this step without Kueue's admission; use a nodeSelector"};
  edit.defer();
  if (claim && std::holds_alternative<Members>(claim->demand)) {
    place(edit, *claim, inventory);
    const Workload* earlier = inventory.find_workload(request.ns, claim->id);
    const auto binding = certain ? certain_binding(*run, *pod, *claim, earlier, inventory.queues()) : std::nullopt;
    if (binding) edit.bind(*binding);
  }
  return {edit.as_json_patch(request.object)};
}

Verdict admit_owner_of_helpers(const Request& request, const Inventory& inventory) {
  Verdict verdict;
  if (inventory.site(request.ns).ns.mode == Mode::kOn)
    verdict.patch.merge(request.object, {{"metadata", {{"labels", {{key_name(Key::kQueue), nullptr}}}}}});
  return verdict;
}

Verdict lift_with_kueue(const Request& request, const Inventory& inventory) {
  const auto pod = has_gate(request.old_object, kueue::kGate) ? read_engines_pod(request) : std::nullopt;
  const Run* run = pod ? run_of(*pod, inventory) : nullptr;
  if (run == nullptr ||
      !may_lift(*run, *pod, inventory.workload_of(*pod), inventory.count_group(request.ns, pod->group).present))
    return {};
  return {PodEdit().lift().as_json_patch(request.object)};
}

Verdict explain_eviction(const Request& request, const Inventory& inventory) {
  const auto pod = read_engines_pod(request);
  if (!pod || !pod->managed || (!pod->eviction && pod->stopped.empty())) return {};
  const Run* run = run_of(*pod, inventory);
  std::string message = pod->stopped;
  if (message.empty() && pod->eviction) {
    const bool all_started =
        pod->group.empty() ? pod->started : inventory.count_group(request.ns, pod->group).started >= pod->group_size;
    message = stop_message(given_start(*pod->eviction, all_started),
                           run != nullptr ? claim_for(*run, *pod, inventory.site(request.ns)).policy : Policy());
  }

  // Kueue marks the pod just before it deletes it. That is the last moment at which a finalizer can be added.
  PodEdit edit;
  if (pod->live()) edit.finalizer(mark::kFinalizer, true);
  // Whether its peers had started cannot be told any more by the time that this pod has stopped.
  if (pod->live() && pod->eviction && pod->eviction->cause == Cause::kNotStarted)
    edit.annotation(mark::kStopped, message);
  Verdict verdict{edit.as_json_patch(request.object)};
  const bool hide_the_end = run != nullptr && run->remakes_lost_pods && message.ends_with(kQueueAgain);
  if (hide_the_end && pod->terminating && pod->phase != Pod::Phase::kSucceeded) {
    verdict.patch.add("/status", nlohmann::json::parse(request.old_object["status"].dump()));
    // A kubelet removes only a pod whose status has ended, so the loop must learn that it is to remove this one.
    if (pod->phase == Pod::Phase::kFailed)
      verdict.patch.merge(request.object, {{"metadata", {{"annotations", {{mark::kEnded, "true"}}}}}});
  } else if (pod->origin.remade_if_lost && !pod->live() && pod->phase != Pod::Phase::kSucceeded) {
    // Such an engine may act before the phase changes, and shows the message only for an eviction.
    verdict.patch.merge(request.object["status"], {{"reason", "Evicted"}, {"message", message}}, "/status");
  } else if (pod->phase == Pod::Phase::kFailed) {
    verdict.patch.merge(request.object["status"]["message"], message, "/status/message");
  }
  return verdict;
}

}  // namespace gangway::webhooks
