#include "webhooks/pod_status.h"

#include <nlohmann/json.hpp>

#include "core/claims/assign.h"
#include "core/model/stored/names.h"
#include "core/objects/pod_edit.h"
#include "core/planner/ending.h"
#include "webhooks/pods.h"

namespace gangway::webhooks {
namespace {

using nlohmann::json;

// All by which an engine tells how a pod is doing. Conditions are left to their writers.
json stored_status(const ReviewRequest& request) {
  json status;
  for (const char* field : {"phase", "reason", "message", "containerStatuses", "initContainerStatuses"}) {
    const JsonView value = request.old_object["status"][field];
    status[field] = value ? json::parse(value.dump()) : json();
  }
  return status;
}

json status_for(const Ending& ending, const ReviewRequest& request, const Engine& engine) {
  switch (ending.kind) {
    case Ending::Kind::kAsWritten:
      return json::object();
    case Ending::Kind::kUnchanged:
      return stored_status(request);
    case Ending::Kind::kSucceeded:
      return {{"phase", "Succeeded"}};
    case Ending::Kind::kFailed:
      return engine.failed_status(request.old_object, request.object, ending.stop.value_or(Stop()), request.now);
    case Ending::Kind::kHidden:
      break;
  }
  json status = stored_status(request);
  status["phase"] = "Pending";
  return status;
}

}  // namespace

Verdict review_status(const ReviewRequest& request, const Cache& cache) {
  auto pod = read_engines_pod(request, request.object);
  const auto stored = read_engines_pod(request, request.old_object);
  if (!pod || !stored || !pod->managed) return {};
  if (!pod->on_node && request.object["status"]["reason"].str() == mark::kEndedByUs) return {};

  cache.queues().tell_lost_capacity(pod->eviction);
  const Engine& engine = *pod->origin.engine;
  const Run* run = run_of(*pod, cache);
  const std::optional<Claim> claim =
      run != nullptr ? std::optional(claim_for(*run, *pod, cache.site(request.ns))) : std::nullopt;
  const Policy policy = claim ? claim->policy : Policy();
  const auto spec = claim ? (*run)[steps_of(*claim).front().at.node].spec : nullptr;
  const bool can_run_again = claim && !pod->origin.helper && !(spec && spec->runs_once);
  const bool all_started =
      pod->group.empty() ? stored->started : cache.count_group(request.ns, pod->group).started >= pod->group_size;
  const bool engine_is_done =
      run == nullptr || (engine.believes_stopped_pods() ? pod->origin.read : is_read(*run, *pod));
  const Ending ending =
      decide_ending({*stored, *pod, policy, can_run_again, all_started, engine_is_done, run == nullptr});

  PodEdit edit;
  if (pod->eviction && !pod->terminating) {
    // Kueue marks the pod just before it deletes it. That is the last moment at which a finalizer can be added.
    if (!stored->eviction && !pod->origin.read) edit.finalizer(mark::kFinalizer, true);
    // Whether its peers had started cannot be told any more by the time that this pod has stopped.
    if (pod->live() && !pod->stop && pod->eviction->cause == Cause::kNotStarted)
      edit.stop(stop_for(given_start(*pod->eviction, all_started), policy));
  }
  if (ending.stop) edit.stop(*ending.stop);
  if (ending.kind == Ending::Kind::kHidden) edit.annotation(mark::kEnded, format_micro_time(request.now));

  Verdict verdict{edit.as_json_patch(request.object)};
  verdict.patch.merge(request.object["status"], status_for(ending, request, engine), "/status");
  return verdict;
}

}  // namespace gangway::webhooks
