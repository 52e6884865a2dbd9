#include "webhooks/jobs.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/claims/assign.h"
#include "core/engines/engines.h"
#include "core/model/stored/names.h"
#include "core/objects/jobs.h"
#include "webhooks/maker.h"

namespace gangway::webhooks {
namespace {

constexpr std::string_view kKubeQueueHold = "scheduling.x-k8s.io/suspend";

// The step's pod, but with what the job's pods ask for, so that rules on `requests` see that.
Pod stand_in_for(const Creator& creator, const std::vector<PodTemplate>& templates) {
  Pod pod = creator.pod.value_or(Pod());
  Shape& shape = pod.own_traits().shape;
  if (!templates.empty()) shape = {};
  for (const PodTemplate& each : templates) add(shape.requests, pod_requests(each.body["spec"]));
  return pod;
}

}  // namespace

Verdict admit_job(const ReviewRequest& request, const Cache& cache) {
  const Site site = cache.site(request.ns);
  const JsonView metadata = request.object["metadata"];
  const Creator creator = find_creator(request, cache);
  const bool from_kube_queue = metadata["annotations"][kKubeQueueHold].text() == "true";
  const bool is_on = site.is_on_for(creator.run.get());
  if ((creator.run == nullptr && !from_kube_queue) || (!is_on && site.ns.mode == Mode::kOff)) return {};

  Run no_run;
  no_run.ref.ns = request.ns;
  const Run& run = creator.run != nullptr ? *creator.run : no_run;
  const auto templates = pod_templates_of(request.object);
  const Pod pod = stand_in_for(creator, templates);
  const Policy policy = step_policy(run, creator.step, &pod, site);
  Verdict verdict;
  nlohmann::json changes;
  auto& annotations = changes["metadata"]["annotations"] = nlohmann::json::object();
  if (!is_on) {
    annotations[mark::kObserved] = "would wait in queue " + policy.queue;
  } else {
    auto& labels = changes["metadata"]["labels"] = nlohmann::json::object();
    const auto offer = [&](Key key, const std::string& value) {
      const bool is_open = !metadata["labels"][key_name(key)] || is_enforced(key, run, creator.step, &pod, site);
      if (is_open && !value.empty() && (!policy.skip || from_kube_queue)) labels[key_name(key)] = value;
    };
    offer(Key::kQueue, policy.queue);
    offer(Key::kPriorityClass, policy.priority_class);
    // Even with no run, so that check_job is called.
    labels[mark::kRun] = run.ref.uid;
    if (from_kube_queue) annotations[kKubeQueueHold] = nullptr;
    // Kueue copies the templates into the job's Workload, which is all of the job that the loop sees.
    for (const auto& [pointer, body] : creator.run != nullptr ? templates : std::vector<PodTemplate>())
      verdict.patch.merge(body, {{"metadata", {{"annotations", {{mark::kJobOf, run.ref.uid}}}}}}, pointer);
  }
  verdict.patch.merge(request.object, changes);
  return verdict;
}

Verdict check_job(const ReviewRequest& request, const JobKind& kind) {
  const JsonView spec = request.object["spec"];
  const bool suspended = spec["suspend"].is_true() || spec["runPolicy"]["suspend"].is_true();
  if (suspended || !request.object["metadata"]["labels"][key_name(Key::kQueue)]) return {};
  return {
      .warnings = {fmt::format(
          "Kueue has not suspended this {}, so it runs outside its queue; add {} to Kueue's integrations.frameworks",
          kind.kind, kind.framework.empty() ? "its kind" : kind.framework)}};
}

}  // namespace gangway::webhooks
