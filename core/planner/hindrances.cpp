#include "core/planner/hindrances.h"

#include <algorithm>

#include "core/model/kubernetes/resource_quota.h"
#include "core/model/stored/names.h"
#include "core/planner/funding/seat_kinds.h"

namespace gangway::planner {
namespace {

// Pulling an image or attaching a volume takes a while, and the pod shows neither.
constexpr Duration kUsualStart = std::chrono::minutes(1);

Decision explain_pod(const View& view, const Claim& claim, const Pod& pod) {
  Decision decision;
  const Time since = std::max(view.ungated_at(pod), pod.initialized_at);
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
    if (has_ended(node.progress) || !is_refusal_for_now(node.message)) continue;
    // The engine's message can be older than the pod.
    const auto [first, last] = view.by_path.equal_range(node.path);
    if (std::any_of(first, last, [](const auto& entry) { return entry.second->live(); })) continue;
    const auto wait_for = [&](Why why) { decision += Wait{std::move(why), "step " + node.name, "", view.run.created}; };
    if (auto refusal = read_quota_refusal(node.message)) wait_for(wait::ForResourceQuota{std::move(*refusal)});
    if (node.message.find(mark::kNotAnswering) != std::string::npos) wait_for(wait::RefusedInOutage());
    if (node.message.find(mark::kMakingWay) != std::string::npos) wait_for(wait::MadeWay());
  }
  return decision;
}

}  // namespace

Decision explain_refused_writes(const View& view) {
  if (view.run.ended || view.snapshot.refusals.empty()) return {};
  auto refusals = view.snapshot.refusals;
  Decision decision;
  for (const Claim& claim : view.claims) {
    bool is_explained = false;
    for (const auto& [pod, at] : steps_of(claim)) {
      // The pod is enqueued in place of a seat that is refused.
      if (pod->waiting()) refusals.erase(new_seat_name(view, *pod));
      const auto refusal = refusals.extract(pod->name);
      if (refusal && !std::exchange(is_explained, true))
        decision += Wait{wait::WriteRefused{refusal.mapped()}, claim.title, claim.policy.queue, pod->created, 1};
    }
  }
  // One is enough, since the words have the name of each object.
  if (!refusals.empty())
    decision += Wait{wait::WriteRefused{refusals.begin()->second}, std::string(kTheRun), "", view.run.created};
  return decision;
}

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
