#include "planner/hindrances.h"

#include <algorithm>

#include "model/resource_quota.h"

namespace gangway::planner {
namespace {

// Pulling an image or attaching a volume takes a while, and the pod shows neither.
constexpr Duration kUsualStart = std::chrono::minutes(1);

Time ungated_at(const View& view, const Pod& pod) {
  if (pod.ungated_at) return *pod.ungated_at;
  if (pod.payment) return pod.payment->since;
  const Workload* workload = pod.enqueued ? view.workload_of(pod) : nullptr;
  return std::max(pod.created, workload != nullptr ? workload->admitted_at.value_or(Time()) : Time());
}

Decision explain_pod(const View& view, const Claim& claim, const Pod& pod) {
  Decision decision;
  const Time since = std::max(ungated_at(view, pod), pod.initialized_at);
  Wait wait{wait::NotStarted{pod.on_node}, claim.title, pod.enqueued ? pod.queue_labels.queue : claim.policy.queue,
            since, 1};
  if (pod.hindrance) {
    wait.why = wait::Hindered{pod.hindrance->kind, pod.hindrance->detail};
    wait.since = std::max(since, pod.hindrance->since);
  } else if (view.now < since + kUsualStart) {
    decision.wake_at(since + kUsualStart);
    return decision;
  }
  return decision += std::move(wait);
}

Decision explain_refusals(const View& view) {
  Decision decision;
  for (const Node& node : view.run.nodes) {
    auto refusal = has_ended(node.progress) ? std::nullopt : read_quota_refusal(node.message);
    if (!refusal) continue;
    // The engine's message can be older than the pod.
    const auto [first, last] = view.by_path.equal_range(node.path);
    if (std::none_of(first, last, [](const auto& entry) { return entry.second->live(); }))
      decision += Wait{wait::ForResourceQuota{std::move(*refusal)}, "step " + node.name, "", view.run.created};
  }
  return decision;
}

}  // namespace

Decision explain_hindrances(const View& view) {
  if (view.run.ended) return {};
  Decision decision = explain_refusals(view);
  for (const Claim& claim : view.claims) {
    for (const auto& [pod, at] : steps_of(claim)) {
      if (pod->running() && !pod->started && !is_read(view.run, *pod)) decision += explain_pod(view, claim, *pod);
    }
  }
  return decision;
}

}  // namespace gangway::planner
