// Kueue orders a queue by the age of its Workloads. A place is an inactive Workload made when the run is submitted,
// which Kueue refits to the first pods that name it as their group.
#include <fmt/core.h>

#include <algorithm>

#include "planner/passes.h"

namespace gangway::planner {
namespace {

constexpr std::size_t kMostPlaces = 32;
// For retries, and for each loop whose length is not known.
constexpr std::size_t kSparePlaces = 2;

std::size_t places_wanted(const Draft& draft) {
  const auto expected = expected_pods(draft.run, draft.snapshot.site.config);
  Pods pods;
  for (const Pod& pod : expected) pods.push_back(&pod);
  std::size_t count = 0;
  for (const Claim& claim : assign(draft.run, pods, draft.budgets, draft.snapshot.site)) {
    if (!claim.policy.keep_place || !std::holds_alternative<Members>(claim.demand)) continue;
    count += draft.run[steps_of(claim).front().at.node].stand_in ? 1 + kSparePlaces : 1;
  }
  return count == 0 ? 0 : std::min(kMostPlaces, count + kSparePlaces);
}

void make_places(Draft& draft) {
  const bool asked =
      std::ranges::any_of(draft.budgets.policies, [](const auto& entry) { return entry.second.keep_place; });
  // A place that is made after the first step has queued is no older than the step's own Workload would be.
  const bool begun =
      std::ranges::any_of(draft.snapshot.pods, [](const Pod* pod) { return pod->bound || !pod->managed; });
  if (!asked || begun || draft.snapshot.site.ns.mode != Mode::kOn) return;
  for (std::size_t index = 0, count = places_wanted(draft); index < count; ++index) {
    auto name = draft.name_for(fmt::format("place {}", index));
    if (draft.workload(name) != nullptr) continue;
    draft.add(action::CreateWorkload{
        {std::move(name), Workload::Role::kPlace, draft.budgets.policies.at(kRoot).queue, {}, {PodSet()}}});
    draft.making_places = true;
  }
}

// A place that is activated before Kueue has refitted it is admitted as it is, and then replaced.
bool is_refitted(const Workload& place, const Pods& pods) {
  const std::set<std::string_view> owners(place.owner_uids.begin(), place.owner_uids.end());
  return std::ranges::all_of(pods, [&](const Pod* pod) {
    return !pod->live() ||
           (owners.contains(pod->uid) && std::ranges::count(place.sets, pod->role, &AdmittedSet::name) > 0);
  });
}

}  // namespace

void plan_places(Draft& draft) {
  std::set<std::string_view> promised;
  for (const auto& [gang, record] : draft.ledger.gangs) promised.insert({record.group, record.stopping});
  for (const Workload* place : draft.snapshot.workloads) {
    if (place->role != Workload::Role::kPlace || place->deleting) continue;
    const Pods& pods = draft.group(place->name);
    if (std::ranges::any_of(pods, &Pod::live)) {
      if (is_refitted(*place, pods)) draft.add(action::Activate{target(*place)});
    } else if (draft.run.ended) {
      draft.add(action::DeleteWorkload{target(*place)});
    } else if (pods.empty() && !promised.contains(place->name)) {
      draft.free_places.push_back(place->name);
    }
  }
  if (!draft.winding_down) make_places(draft);
}

std::optional<std::string> take_place(Draft& draft, const Claim& claim) {
  // Kueue cannot add approvers to a Workload that exists, so a place would be admitted without them.
  const auto needs_approval = [](const Step& step) { return !step.pod->approvers.empty(); };
  if (!claim.policy.keep_place || std::ranges::any_of(steps_of(claim), needs_approval)) return "";
  if (draft.making_places) return std::nullopt;
  if (draft.free_places.empty()) return "";
  std::string name = std::move(draft.free_places.back());
  draft.free_places.pop_back();
  return name;
}

}  // namespace gangway::planner
