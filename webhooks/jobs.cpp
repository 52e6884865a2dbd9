#include "webhooks/jobs.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engines/engines.h"
#include "model/assign.h"
#include "model/names.h"

namespace gangway::webhooks {
namespace {

constexpr std::string_view kKubeQueueHold = "scheduling.x-k8s.io/suspend";

struct Maker {
  const Run* run = nullptr;
  const Pod* pod = nullptr;
};

// A token that is bound to a pod names it. Without one, an owner reference names the run, but not the step.
Maker find_maker(const Request& request, const Cache& cache) {
  for (const JsonView uid : request.user["extra"]["authentication.kubernetes.io/pod-uid"].items()) {
    const Pod* pod = cache.find_pod(uid.text());
    if (pod != nullptr && pod->managed && pod->origin.run.ns == request.ns)
      return {cache.find_run(run_key(pod->origin.run)), pod};
  }
  for (const JsonView owner : request.object["metadata"]["ownerReferences"].items()) {
    if (const Run* run = cache.find_run(run_key({.ns = std::string(request.ns), .uid = owner["uid"].text()})))
      return {run};
  }
  return {};
}

}  // namespace

Verdict admit_job(const Request& request, const Cache& cache) {
  const Site site = cache.site(request.ns);
  const JsonView metadata = request.object["metadata"];
  const Maker maker = find_maker(request, cache);
  const bool from_kube_queue = metadata["annotations"][kKubeQueueHold].text() == "true";
  if (maker.run == nullptr && !from_kube_queue) return {};

  Run no_run;
  no_run.ref.ns = request.ns;
  const Run& run = maker.run != nullptr ? *maker.run : no_run;
  const NodeId step = maker.pod != nullptr ? std::max(kRoot, run.locate(maker.pod->origin.path).node) : kRoot;
  const Policy policy = step_policy(run, step, maker.pod, site);
  nlohmann::json changes;
  auto& annotations = changes["metadata"]["annotations"] = nlohmann::json::object();
  if (site.ns.mode == Mode::kObserve) {
    annotations[mark::kObserved] = "would wait in queue " + policy.queue;
  } else {
    auto& labels = changes["metadata"]["labels"] = nlohmann::json::object();
    const auto offer = [&](Key key, const std::string& value) {
      if (!metadata["labels"][key_name(key)] && !value.empty() && (!policy.skip || from_kube_queue))
        labels[key_name(key)] = value;
    };
    offer(Key::kQueue, policy.queue);
    offer(Key::kPriorityClass, policy.priority_class);
    // Even with no run, so that check_job is called.
    labels[mark::kRun] = run.ref.uid;
    if (from_kube_queue) annotations[kKubeQueueHold] = nullptr;
  }
  Verdict verdict;
  verdict.patch.merge(request.object, changes);
  return verdict;
}

Verdict check_job(const Request& request, const JobKind& kind) {
  const JsonView spec = request.object["spec"];
  const bool suspended = spec["suspend"].is_true() || spec["runPolicy"]["suspend"].is_true();
  if (suspended || !request.object["metadata"]["labels"][key_name(Key::kQueue)]) return {};
  return {
      .warnings = {fmt::format(
          "Kueue has not suspended this {}, so it runs outside its queue; add {} to Kueue's integrations.frameworks",
          kind.kind, kind.framework.empty() ? "its kind" : kind.framework)}};
}

}  // namespace gangway::webhooks
