#include "core/planner/rendezvous.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/claims/assign.h"
#include "core/model/stored/names.h"

namespace gangway::planner {
namespace {

// A gang of one needs none.
bool has_service(const Claim& claim) {
  const auto* members = std::get_if<Members>(&claim.demand);
  return claim.policy.rendezvous != Rendezvous::kNone && members != nullptr && members->gang != Gang::kNone;
}

}  // namespace

// A run's name may begin with a digit, and a Service's may not.
std::string service_of(const View& view, const Claim& gang) {
  return object_name("leader", view.run.ref.uid, view.run.ledger.record_of(gang.id).group);
}

Decision turn_away_pods_that_cannot_meet(const View& view, const Claim& claim) {
  Decision decision;
  for (const auto& [pod, at] : steps_of(claim)) {
    if (pod->in_authors_group && claim.policy.rendezvous != Rendezvous::kNone)
      return refuse(steps_of(claim), fmt::format("{}: {} cannot rank the pods of a group that their author has named",
                                                 claim.title, key_name(Key::kRendezvous)));
    if (!pod->waiting() || pod->origin.helper || pod->rendezvous >= claim.policy.rendezvous) continue;
    // The members of a layer may differ.
    if (pod->rendezvous < step_policy(view.run, at.node, pod, view.snapshot.site).rendezvous)
      decision += recreate(*pod);
  }
  return decision;
}

Decision ensure_service(const View& view, const Ask& ask, const LedgerEdit& so_far) {
  Decision decision;
  if (!has_service(*ask.claim)) return decision;
  action::EnsureService ensure{service_of(view, *ask.claim), ask.claim->id};
  if (so_far.services.contains(ensure.name)) return decision;
  std::ranges::transform(ask.pods(), std::back_inserter(ensure.members), &Pod::uid);
  decision.ledger.services.emplace(ensure.name, requeue_key(ensure.gang));
  return decision += std::move(ensure);
}

void add_leader_marks(const View& view, const Claim& claim, const Pod& pod, StartMarks& marks) {
  if (claim.policy.rendezvous == Rendezvous::kNone) return;
  if (!has_service(claim)) {
    marks.leader = "localhost";
    marks.rank = Rank();
    return;
  }
  marks.leader = fmt::format("{}.{}.svc", service_of(view, claim), view.run.ref.ns);
  if (marks.rank ? marks.rank->index == 0 : pod.has_rank_zero) marks.leader_of = claim.id;
}

Decision remove_unused_services(const View& view) {
  auto unused = view.run.ledger.services;
  if (unused.empty()) return {};
  for (const Claim& claim : view.claims) {
    const Pods pods = pods_of(steps_of(claim));
    // A member that has outlived its round still has that round's name.
    if (std::ranges::any_of(pods, &Pod::occupying))
      std::erase_if(unused, [gang = requeue_key(claim.id)](const auto& service) { return service.second == gang; });
    if (has_service(claim) && std::ranges::any_of(pods, &Pod::waiting)) unused.erase(service_of(view, claim));
  }
  Decision decision;
  for (const auto& [name, gang] : unused) {
    // The ledger is written first. If Gangway stops in between, the Service goes when its run is deleted.
    decision.ledger.services.emplace(name, std::nullopt);
    decision += action::DeleteService{name};
  }
  return decision;
}

}  // namespace gangway::planner
