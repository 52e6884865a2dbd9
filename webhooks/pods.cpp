#include "webhooks/pods.h"

#include <fmt/format.h>

#include "core/claims/assign.h"
#include "core/claims/helper_nodes.h"
#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "core/objects/kueue_keys.h"
#include "core/objects/placement.h"
#include "core/objects/pod_edit.h"
#include "core/objects/read.h"
#include "core/objects/rendezvous.h"
#include "core/planner/shortcuts.h"
#include "webhooks/copies.h"

namespace gangway::webhooks {
namespace {

void join_scheduler_group(PodEdit& edit, const Claim& claim, const Cache& cache) {
  const auto& schedulers = cache.queues().schedulers;
  const auto served = schedulers.find(claim.policy.placement);
  if (served == schedulers.end() || std::get<Members>(claim.demand).gang == Gang::kNone) return;
  if (const GroupApi* api = find_group_api(served->first, served->second))
    join_group(edit, *api, claim.id, cache.config());
}

// Without its run, the pod's own labels are the best guess. The loop has a pod made again that lacks its variables.
Rendezvous rendezvous_of(const Pod& pod, const std::optional<Claim>& claim, const Site& site) {
  static const Run unknown;
  const bool is_decided = claim && !std::holds_alternative<Undecided>(claim->demand);
  return is_decided ? claim->policy.rendezvous : step_policy(unknown, kRoot, &pod, site).rendezvous;
}

void send_to_nodes(PodEdit& edit, JsonView spec, PodAdditions wanted) {
  std::erase_if(wanted.node_selector,
                [&](const auto& label) { return static_cast<bool>(spec["nodeSelector"][label.first]); });
  edit.add(wanted, spec["tolerations"].text());
}

std::string what_would_happen(const std::optional<Claim>& claim) {
  if (!claim || std::holds_alternative<Undecided>(claim->demand)) return "would be queued once its run is known";
  if (claim->policy.problem) return "would fail: " + claim->policy.problem->text();
  const auto* members = std::get_if<Members>(&claim->demand);
  if (members == nullptr) return "would not be queued";
  const auto size = members->size ? fmt::format(" of {}", *members->size) : "";
  return fmt::format("would wait in queue {}{}", claim->policy.queue,
                     members->gang == Gang::kNone ? "" : " with " + claim->title + size);
}

}  // namespace

std::optional<Pod> read_engines_pod(const ReviewRequest& request, JsonView object) {
  auto origin = origin_of(object);
  if (!origin) return std::nullopt;
  if (origin->run->ns != request.ns) {
    RunRef run = *origin->run;
    run.ns = request.ns;
    origin->run = shared(std::move(run));
  }
  return read_pod(object, std::move(*origin));
}

const Run* run_of(const Pod& pod, const Cache& cache) {
  const Run* run = cache.find_run(run_key(*pod.origin.run));
  return run != nullptr && !run->ended ? run : nullptr;
}

bool is_assistant(JsonView pod) { return controller_of(pod)["kind"].str() == "StatefulSet"; }

std::optional<PodAdditions> nodes_for_assistant(const ReviewRequest& request, const CacheReader& reader) {
  const auto origin = origin_of(request.object);
  if (!origin || !origin->helper) return std::nullopt;
  // The pod has the name of its run, but not the UID.
  const auto run = reader.briefly(
      [&](const Cache& cache) { return cache.share_run(request.ns, origin->run->kind, origin->run->name); });
  if (!run) return std::nullopt;
  reader.require_time_for(*run);
  const auto reservation = reader.briefly([&](const Cache& cache) {
    const Workload* workload = cache.find_workload(request.ns, reservation_id(*run, kRoot));
    return workload != nullptr ? std::optional(*workload) : std::nullopt;
  });
  return nodes_for_helper(*run, reader.copy_site(request.ns).site(), reservation ? &*reservation : nullptr);
}

Verdict admit_pod(const ReviewRequest& request, const Cache& cache, const std::optional<PodAdditions>& nodes) {
  const Site site = cache.site(request.ns);
  auto pod = site.ns.is_left_alone() ? std::nullopt : read_engines_pod(request, request.object);
  if (!pod) return {};
  const Run* run = run_of(*pod, cache);
  const RunRef& of = *pod->origin.run;
  const bool is_on =
      site.is_on_for(is_assistant(request.object) ? cache.share_run(request.ns, of.kind, of.name).get() : run);
  if (!is_on && site.ns.mode == Mode::kOff) return {};
  PodEdit edit;
  QueueLabels own = labels_noted_in(request.object, mark::kMadeWith);
  // Kueue's hook has run first and filled in its default, which is no setting of the author's.
  if (const Setting* queue = pod->traits->settings.find(Key::kQueue);
      pod->enqueued && !pod->managed && queue != nullptr && queue->value == "default") {
    pod->own_traits().settings.erase(Key::kQueue);
    edit.label(key_name(Key::kQueue), nullptr);
    own.queue.clear();
  }
  pod->enqueued = false;
  pod->exempt.reset();

  static const Run unknown;
  if (run == nullptr && pod->origin.helper) run = &unknown;
  std::optional<Claim> claim;
  if (run != nullptr) claim = claim_for(*run, *pod, site);
  if (!is_on) return {PodEdit().annotation(mark::kObserved, what_would_happen(claim)).as_json_patch(request.object)};

  if (run != nullptr && must_make_way(*run, *pod, request.now))
    return {.denial = fmt::format("exceeded quota: {}", mark::kMakingWay), .is_for_now = true};
  // Another hook may have given it a priority class since this one last saw it.
  if (!claim || claim->policy.priority_class.empty())
    own.priority_class = read_queue_labels(request.object).priority_class;
  edit.adopt(request.object, pod->in_authors_group).made_with(own);
  if (nodes) send_to_nodes(edit, request.object["spec"], *nodes);
  edit.start({.requeues = run != nullptr ? run->ledger.requeues_of(pod->origin.instance) : Requeues()});
  const bool certain = claim && is_certain(*run, *pod, *claim, site);
  if (const auto* exempt = certain ? std::get_if<Exempt>(&claim->demand) : nullptr) {
    // A step can pass itself off as a helper, and only the loop can count them.
    const bool must_count = exempt->why == Exemption::kHelper && !pod->origin.helper;
    const StartMarks marks = start_marks(*run, *pod, claim->policy, request.now);
    if (!must_count) return {edit.exempt(exempt->why).start(marks).as_json_patch(request.object)};
  }
  if (pod->on_node)
    return {.denial = "spec.nodeName would start this step without Kueue's admission; use a nodeSelector"};
  edit.defer();
  const Rendezvous rendezvous = pod->origin.helper ? Rendezvous::kNone : rendezvous_of(*pod, claim, site);
  if (rendezvous != Rendezvous::kNone) edit.annotation(mark::kVariables, rendezvous_name(rendezvous));
  if (claim && std::holds_alternative<Members>(claim->demand)) {
    join_scheduler_group(edit, *claim, cache);
    const Workload* earlier = cache.find_workload(request.ns, claim->id);
    const auto entry = certain ? certain_entry(*run, *pod, *claim, earlier, cache.queues()) : std::nullopt;
    if (entry &&
        cache.has_room_for_all(request.ns, entry->labels.queue, {pod->traits->shape, std::max(1, entry->count)}))
      edit.enqueue(*entry);
  }
  JsonPatch patch = edit.as_json_patch(request.object);
  if (rendezvous != Rendezvous::kNone) add_variables(patch, request.object, *pod->origin.engine, rendezvous);
  if (pod->origin.stray) set_aside(request.object, *pod->origin.engine, patch);
  return {std::move(patch)};
}

Verdict admit_owner_of_helpers(const ReviewRequest& request, const Cache& cache) {
  Verdict verdict;
  if (cache.site(request.ns).ns.mode != Mode::kObserve)
    verdict.patch.merge(request.object, {{"metadata", {{"labels", {{key_name(Key::kQueue), nullptr}}}}}});
  return verdict;
}

Verdict keep_queue_labels(const ReviewRequest& request) {
  const auto note = [](JsonView pod) { return pod["metadata"]["annotations"][mark::kQueuedAs].str(); };
  const QueueLabels before = read_queue_labels(request.old_object);
  const bool waits = has_gate(request.old_object, mark::kGate) && has_gate(request.object, mark::kGate);
  if (!waits || note(request.object).empty() || note(request.object) != note(request.old_object) ||
      read_queue_labels(request.object) == before)
    return {};
  const auto or_null = [](const std::string& value) {
    return value.empty() ? nlohmann::json() : nlohmann::json(value);
  };
  PodEdit edit;
  edit.label(key_name(Key::kQueue), or_null(before.queue))
      .label(key_name(Key::kPriorityClass), or_null(before.priority_class));
  return {.patch = edit.as_json_patch(request.object),
          .warnings = {"a step's queue and priority class follow its run; label the run, or use `gangway move`"}};
}

Verdict ungate_with_kueue(const ReviewRequest& request, const Cache& cache) {
  const auto pod =
      has_gate(request.old_object, kueue::kGate) ? read_engines_pod(request, request.object) : std::nullopt;
  const Run* run = pod ? run_of(*pod, cache) : nullptr;
  const Workload* workload = run != nullptr && !pod->queue_gated ? cache.workload_of(*pod) : nullptr;
  if (workload == nullptr || cache.awaits_victims(*workload)) return {};
  const Claim claim = claim_for(*run, *pod, cache.site(request.ns));
  if (!may_ungate(*run, *pod, claim, workload, cache.count_group(request.ns, pod->group).present)) return {};
  return {PodEdit().ungate().start(start_marks(*run, *pod, claim.policy, request.now)).as_json_patch(request.object)};
}

}  // namespace gangway::webhooks
