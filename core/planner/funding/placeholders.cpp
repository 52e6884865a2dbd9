#include "core/planner/funding/placeholders.h"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::planner {
namespace {

constexpr std::size_t kMostPlaceholders = 32;
// For retries, and for each loop whose length is not known.
constexpr std::size_t kSparePlaceholders = 2;

std::size_t placeholders_wanted(const View& view) {
  const auto expected = expected_pods(view.run, view.snapshot.site);
  Pods pods;
  for (const Pod& pod : expected) pods.push_back(&pod);
  std::size_t count = 0;
  for (const Claim& claim : assign(view.run, pods, view.budgets, view.snapshot.site)) {
    if (!claim.policy.keep_place || !std::holds_alternative<Members>(claim.demand)) continue;
    count += view.run[steps_of(claim).front().at.node].stand_in ? 1 + kSparePlaceholders : 1;
  }
  return count == 0 ? 0 : std::min(kMostPlaceholders, count + kSparePlaceholders);
}

Decision create_placeholders(const View& view) {
  const bool asked =
      std::ranges::any_of(view.budgets.policies, [](const auto& entry) { return entry.second.keep_place; });
  // One that is made after the first step has queued is no older than the step's own Workload would be.
  const bool too_late =
      std::ranges::any_of(view.snapshot.pods, [](const Pod* pod) { return pod->enqueued || !pod->managed; });
  if (!asked || too_late || view.winding_down || view.snapshot.site.ns.mode != Mode::kOn) return {};
  Decision decision;
  const std::string& queue = view.budgets.policies.at(kRoot).queue;
  for (std::size_t index = 0, count = placeholders_wanted(view); index < count; ++index) {
    auto name = view.name_for(fmt::format("place {}", index));
    if (view.workload(name) == nullptr)
      decision += action::CreateWorkload{{std::move(name), Workload::Role::kPlaceholder, queue, {}, {PodSet()}}};
  }
  return decision;
}

// If it were activated any sooner, Kueue would admit it as it is, and then replace it with a younger Workload.
bool is_refitted(const Workload& placeholder, const Pods& pods) {
  const std::set<std::string_view> owners(placeholder.owner_uids.begin(), placeholder.owner_uids.end());
  return std::ranges::all_of(pods, [&](const Pod* pod) {
    return !pod->live() || (owners.contains(pod->uid) && placeholder.queue == pod->queue_labels.queue &&
                            std::ranges::count(placeholder.sets, pod->role, &AdmittedSet::name) > 0);
  });
}

}  // namespace

Placeholders plan_placeholders(const View& view) {
  Placeholders result{create_placeholders(view)};
  result.being_created = !result.decision.actions.empty();
  std::set<std::string_view> taken_by_gangs;
  for (const auto& [gang, record] : view.run.ledger.gangs) taken_by_gangs.insert({record.group, record.stopping});
  for (const Workload* each : view.snapshot.workloads) {
    if (each->role != Workload::Role::kPlaceholder || each->deleting) continue;
    const Pods& pods = view.group(each->name);
    if (std::ranges::any_of(pods, &Pod::live)) {
      if (is_refitted(*each, pods)) result.decision += action::Activate{target(*each)};
    } else if (view.run.ended) {
      result.decision += action::DeleteWorkload{target(*each)};
    } else if (pods.empty() && !taken_by_gangs.contains(each->name)) {
      result.unused.push_back(each->name);
    }
  }
  return result;
}

}  // namespace gangway::planner
