#include "core/claims/assign.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/claims/budget_terms.h"
#include "core/claims/expected.h"
#include "core/model/stored/names.h"

namespace gangway {
namespace {

std::string step_name(const Run& run, const Step& step) {
  return step.at.node == kRoot ? step.pod->name : run[step.at.node].name;
}

std::string gang_id(const Run& run, const Step& step, const Members& members) {
  const Node& anchor = run[members.anchor];
  const std::string& path = step.pod->origin.path;
  std::string purpose;
  if (members.anchor == kRoot && members.gang == Gang::kLayer) {
    purpose = "layer at " + path.substr(0, path.rfind('.'));
  } else if (members.gang == Gang::kLayer) {
    purpose = fmt::format("layer {} in {}", anchor.layer, fill_indexes(run[anchor.parent].path, path));
  } else {
    const std::string loop =
        members.anchor == kRoot ? path.substr(0, path.rfind('(')) : fill_indexes(anchor.path, path);
    purpose =
        fmt::format("gang {}(*){}", loop, path.substr(std::min(path.find(')', loop.size()), path.size() - 1) + 1));
  }
  return object_name(run.ref.name, run.ref.uid, purpose);
}

std::optional<int> certain_size(const Run& run, const Step& step, NodeId anchor, const Policy& policy) {
  const Node& loop = run[anchor];
  const Node& node = run[step.at.node];
  if (policy.gang != Gang::kFanOut || anchor == kRoot || node.parent != anchor || node.conditional) return std::nullopt;
  const auto items = static_cast<int>(loop.children.size());
  if (loop.steady) return policy.gang_size.value_or(items) == items ? std::optional(items) : std::nullopt;
  const bool untouched = loop.open && items == 1;
  return untouched && last_index(step.pod->origin.path) < policy.gang_size ? policy.gang_size : std::nullopt;
}

// The step asks for a gang, and its run's tree does not show its fellow members. It must not start without them.
bool is_in_unlocated_gang(const Run& run, const Step& step, Gang gang) {
  const Pod& pod = *step.pod;
  const bool has_fellows = gang == Gang::kLayer || (gang == Gang::kFanOut && last_index(pod.origin.path));
  const bool unlocated = step.at.node == kRoot ? run.status_offloaded : run[step.at.node].stray;
  return has_fellows && unlocated && !pod.origin.helper && !pod.in_authors_group;
}

Claim claim_of_members(const Run& run, const Step& step, Policy policy) {
  Claim claim{.id = step.pod->uid, .title = "step " + step_name(run, step), .policy = std::move(policy)};
  Members members{.steps = {step}};
  if (step.at.node != kRoot && !step.pod->in_authors_group)
    members.anchor = gang_anchor(run, step.at.node, claim.policy.gang);
  if (members.anchor == kNoNode && is_in_unlocated_gang(run, step, claim.policy.gang)) members.anchor = kRoot;
  if (members.anchor != kNoNode) {
    members.gang = claim.policy.gang;
    members.size = certain_size(run, step, members.anchor, claim.policy);
    claim.id = gang_id(run, step, members);
    claim.title = "gang " + step_name(run, step);
  }
  claim.demand = std::move(members);
  return claim;
}

Claim undecided(const Run& run, const Step& step, std::string missing = "") {
  return {.id = step.pod->uid, .title = "step " + step_name(run, step), .demand = Undecided{step, std::move(missing)}};
}

void apply_cover(const Run& run, const Budgets& budgets, const Step& step, Claim& claim) {
  const Cover& cover = budgets.covers[static_cast<std::size_t>(step.at.node)];
  if (cover.unsettled != kNoNode) {
    const auto scope = budgets.policies.find(cover.unsettled);
    if (scope == budgets.policies.end() || !scope->second.problem) {
      claim = undecided(run, step);
      return;
    }
    claim.policy.problem = scope->second.problem;
  }
  if (cover.slots >= 0) claim.after = budgets.claims[static_cast<std::size_t>(cover.slots)].id;
  if (cover.reservation >= 0 && std::holds_alternative<Members>(claim.demand)) {
    const Claim& reservation = budgets.claims[static_cast<std::size_t>(cover.reservation)];
    claim.paid_by = reservation.id;
    // The pod can differ from its template. Until the run's status has it, the run may be what is out of date.
    const bool recorded = run[step.at.node].instance == step.pod->origin.instance;
    if (recorded && !claim.policy.problem)
      claim.policy.problem = reservation_mismatch(reservation.policy, claim.policy);
    if (auto why = objection_to("it", step.pod->traits->shape); why && !step.pod->enqueued && step.pod->waiting())
      claim.policy.problem = std::move(why);
  }
  claim.turn = cover.turn;
  claim.policy.keep_place = cover.keep_place && !claim.paid_by;
}

void join(Claim& gang, const Claim& newcomer) {
  auto& steps = std::get<Members>(gang.demand).steps;
  const Step& step = std::get<Members>(newcomer.demand).steps.front();
  // A live member speaks for the gang: the settings may have changed since an earlier one ended.
  if (step.pod->live() && !steps.front().pod->live()) {
    gang.policy = newcomer.policy;
    steps.push_back(step);
    std::swap(steps.front(), steps.back());
    return;
  }
  steps.push_back(step);
  if (!step.pod->live() || gang.policy.problem) return;
  gang.policy.rendezvous = std::max(gang.policy.rendezvous, newcomer.policy.rendezvous);
  const auto compare = [&](Key key, const auto& ours, const auto& theirs) {
    if (ours == theirs) return;
    gang.policy.problem = {Problem::Kind::kGangDisagrees, key,
                           fmt::format(R"(members disagree on {} ("{}" and "{}"))", key_name(key), ours, theirs),
                           "give them all the same"};
  };
  gang.policy.problem = newcomer.policy.problem;
  compare(Key::kPlacement, placement_name(gang.policy.placement), placement_name(newcomer.policy.placement));
  if (gang.paid_by) return;
  compare(Key::kMaxExecTime, gang.policy.max_exec_seconds.value_or(0), newcomer.policy.max_exec_seconds.value_or(0));
  compare(Key::kPriorityClass, gang.policy.priority_class, newcomer.policy.priority_class);
  compare(Key::kQueue, gang.policy.queue, newcomer.policy.queue);
}

}  // namespace

std::span<const Step> steps_of(const Claim& claim) {
  if (const auto* members = std::get_if<Members>(&claim.demand)) return members->steps;
  if (const auto* exempt = std::get_if<Exempt>(&claim.demand)) return {&exempt->step, 1};
  return {&std::get<Undecided>(claim.demand).step, 1};
}

bool is_small(const Shape& helper, const Config& config) {
  return !helper.claims_devices && fits(helper.requests, config.helper_limit);
}

NodeId gang_anchor(const Run& run, NodeId step, Gang gang) {
  if (gang == Gang::kFanOut) return run.enclosing(step, Node::Kind::kLoop);
  const NodeId parent = run[step].parent;
  if (gang == Gang::kNone || parent == kNoNode) return kNoNode;
  const NodeId sibling = run[parent].kind == Node::Kind::kLoop ? parent : step;
  return run[sibling].layer.empty() ? kNoNode : sibling;
}

Claim claim_for(const Run& run, const Pod& pod, const Site& site) {
  Step step{&pod, pod.origin.helper ? Location() : run.locate(pod.origin.path)};
  const bool located = step.at.node != kNoNode && run[step.at.node].kind == Node::Kind::kStep;
  const bool delegated = step.at.node != kNoNode && run[step.at.node].delegated;
  if (!located) step.at = {kRoot, false};
  const bool helps = pod.origin.helper || (located && run[step.at.node].spec->launcher);
  if (!located && !delegated && !helps && !run.status_offloaded && !run.ended) {
    return undecided(run, step, run.missing.empty() ? "" : run.missing.front());
  }

  Policy policy = step_policy(run, step.at.node, &pod, site);
  if (policy.undecided && !pod.origin.helper) return undecided(run, step);
  const bool small_helper = helps && !pod.enqueued && is_small(pod.traits->shape, site.config);
  if (!small_helper && (!policy.skip || pod.enqueued) && !pod.exempt)
    return claim_of_members(run, step, std::move(policy));
  return {.id = pod.uid,
          .title = "step " + step_name(run, step),
          .demand = Exempt{step, pod.exempt.value_or(policy.skip ? Exemption::kSkipped : Exemption::kHelper)},
          .policy = std::move(policy)};
}

std::vector<Claim> assign(const Run& run, std::span<const Pod* const> pods, const Budgets& budgets, const Site& site) {
  std::vector<Claim> claims;
  std::unordered_map<ClaimId, std::size_t> gangs;
  auto helpers =
      std::ranges::count_if(pods, [](const Pod* pod) { return pod->live() && pod->exempt == Exemption::kHelper; });
  for (const Pod* pod : pods) {
    if (!pod->managed) continue;
    Claim claim = claim_for(run, *pod, site);
    const Step step = steps_of(claim).front();
    const auto* exempt = std::get_if<Exempt>(&claim.demand);
    if (exempt != nullptr && exempt->why == Exemption::kHelper && pod->waiting() && ++helpers > kMostHelpers) {
      claim.policy.gang = Gang::kNone;
      claim = claim_of_members(run, step, claim.policy);
    }
    if (!std::holds_alternative<Undecided>(claim.demand) && !pod->origin.helper) apply_cover(run, budgets, step, claim);

    const auto* members = std::get_if<Members>(&claim.demand);
    if (members != nullptr && members->gang != Gang::kNone) {
      if (const auto [known, fresh] = gangs.try_emplace(claim.id, claims.size()); !fresh) {
        join(claims[known->second], claim);
        continue;
      }
    }
    claims.push_back(std::move(claim));
  }
  return claims;
}

std::vector<Pod> expected_pods(const Run& run, const Site& site) {
  std::vector<Pod> pods;
  std::map<const Template*, std::shared_ptr<const PodTraits>> by_template;
  for (const Node& node : run.nodes) {
    if (node.kind != Node::Kind::kStep || node.progress == Progress::kSkipped) continue;
    auto& traits = by_template[node.spec.get()];
    if (!traits)
      traits = std::make_shared<const PodTraits>(PodTraits{.labels = node.spec->labels,
                                                           .shape = expected_shape(*node.spec, site),
                                                           .priority_class_name = node.spec->pod_priority_class});
    pods.push_back({.name = node.name,
                    .uid = node.path,
                    .origin = {.run = shared(run.ref), .path = node.path, .exit = node.exit},
                    .traits = traits,
                    .managed = true,
                    .gated = true});
  }
  return pods;
}

bool would_run_again(const Run& run, const Step& step, const Policy& policy, Cause cause) {
  const auto& spec = run[step.at.node].spec;
  return !(spec && spec->runs_once) && within_limit(stop_for({cause}, policy), policy, step.pod->requeues).runs_again;
}

}  // namespace gangway
