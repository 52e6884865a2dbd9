#include "core/planner/view.h"

#include <algorithm>

#include "core/claims/budget_terms.h"
#include "core/coordinator/keys/lease.h"
#include "core/model/stored/names.h"

namespace gangway::planner {
namespace {

// A slot that is admitted stays in its queue when the run is moved to another.
void keep_admitted_slots(const Snapshot& snapshot, const Run& run, std::vector<Claim>& claims) {
  for (const Workload* held : snapshot.workloads) {
    if (held->role != Workload::Role::kSlots || !held->reserved || !held->admitted_at ||
        std::ranges::count(claims, held->name, &Claim::id) > 0)
      continue;
    const auto moved = std::ranges::find_if(claims, [&](const Claim& claim) {
      const auto& budget = std::get<Budget>(claim.demand);
      return !budget.is_reservation() && fits(budget.slots, held->total()) &&
             slot_id(run.ref, run[budget.scope].path, held->queue) == held->name;
    });
    if (moved == claims.end()) continue;
    for (Claim& claim : claims) {
      if (claim.after == moved->id) claim.after = held->name;
    }
    moved->id = held->name;
    moved->policy.queue = held->queue;
  }
}

Budgets budgets_of(const Snapshot& snapshot, const Run& run) {
  Budgets budgets = find_budgets(run, snapshot.site, snapshot.family.lent);
  keep_admitted_slots(snapshot, run, budgets.claims);
  return budgets;
}

}  // namespace

View::View(const Snapshot& from, const Run& of, Time at)
    : snapshot(from),
      run(of),
      now(at),
      winding_down(of.ended || of.stopping || (of.deadline && at > *of.deadline)),
      budgets(budgets_of(from, of)) {
  index_workloads();
  Pods wanted;
  for (const Pod* pod : snapshot.pods) {
    if (pod->managed && !pod->group.empty() && (pod->enqueued || pod->payment)) groups_[pod->group].push_back(pod);
    if (pod->managed && !pod->round.empty()) followers_[pod->round].push_back(pod);
    (pod->managed && is_abandoned(run, *pod) ? abandoned : wanted).push_back(pod);
  }
  for (const Pod* pod : wanted) by_path.emplace(pod->origin.path, pod);
  for (const Claim& claim : budgets.claims) {
    budgets_by_id_.emplace(claim.id, &claim);
    // A slot's name can come from a step's output, and settings can be edited.
    const Workload* held = workload(claim.id);
    if (held != nullptr && !fits(std::get<Budget>(claim.demand).slots, held->total())) outgrown_.insert(claim.id);
  }
  claims = assign(run, wanted, budgets, snapshot.site);
  if (winding_down) detach_exit_handlers();
  raise_objections();
  find_notices();
}

// A reservation that Kueue has been asked for is judged again only if it is to move.
void View::raise_objections() {
  for (const Claim& claim : budgets.claims) {
    const auto& budget = std::get<Budget>(claim.demand);
    const Workload* asked = workload(claim.id);
    if (!budget.is_reservation() || (asked != nullptr && (asked->reserved || asked->queue == claim.policy.queue)))
      continue;
    if (has_ended(run[budget.scope].progress) && budget.covers.size() == 1) continue;
    if (auto why = objection_to(run, claim, snapshot.site)) objections_.emplace(claim.id, std::move(*why));
  }
  for (Claim& claim : claims) {
    if (!claim.paid_by || !is_refused(*claim.paid_by)) continue;
    if (is_exit_handler(claim)) {
      claim.paid_by.reset();
    } else {
      claim.policy.problem = objections_.at(*claim.paid_by);
    }
  }
}

void View::find_notices() {
  notices = snapshot.shared.turns.notices;
  notices.merge(read_notices(run.notices));
  if (notices.empty()) return;
  const auto end_notice = [&](const std::string& local_queue, std::optional<Time> served) {
    const LocalQueue* queue = snapshot.queues.find_local(run.ref.ns, local_queue);
    const auto notice = queue != nullptr ? notices.find(queue->cluster_queue) : notices.end();
    if (notice != notices.end() && served >= notice->second.written) notices.erase(notice);
  };
  for (const Workload* each : snapshot.workloads) end_notice(each->queue, each->admitted_at);
  for (const Pod* pod : snapshot.pods) {
    if (pod->is_seated()) end_notice(pod->payment->seat_in, pod->payment->since);
  }
}

void View::index_workloads() {
  for (const Workload* each : snapshot.workloads) {
    const bool ours = each->role != Workload::Role::kPods;
    if (ours) by_uid_.emplace(each->uid, each);
    // A name proves nothing: only a Workload that this very run owns can pay for it.
    if (ours && !snapshot.gone && std::ranges::count(each->owner_uids, run.ref.uid) == 0) continue;
    by_name_.emplace(each->name, each);
    if (!ours && each->owner_uids.size() == 1) by_owner_.emplace(each->owner_uids.front(), each);
  }
}

// A run that is ending asks for no new slot or reservation, so its exit handlers queue like any step.
void View::detach_exit_handlers() {
  const auto holds_quota = [&](const ClaimId& id) { return workload(id) != nullptr && workload(id)->reserved; };
  for (Claim& claim : claims) {
    if (!is_exit_handler(claim)) continue;
    if (claim.after && !holds_quota(*claim.after)) claim.after.reset();
    if (claim.paid_by && !holds_quota(*claim.paid_by)) claim.paid_by.reset();
  }
}

const Workload* View::workload(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Workload* View::workload_of(const Pod& pod) const {
  if (!pod.group.empty()) return workload(pod.group);
  const auto found = by_owner_.find(pod.uid);
  return found == by_owner_.end() ? nullptr : found->second;
}

const Workload* View::payer_of(const Pod& pod) const {
  const auto found = pod.payment ? by_uid_.find(pod.payment->workload_uid) : by_uid_.end();
  return found == by_uid_.end() ? nullptr : found->second;
}

const Pods& View::group(const std::string& name) const {
  static const Pods none;
  const auto found = groups_.find(name);
  return found == groups_.end() ? none : found->second;
}

const Pods& View::followers(const std::string& group) const {
  static const Pods none;
  const auto found = followers_.find(group);
  return found == followers_.end() ? none : found->second;
}

bool View::all_started(const Pod& pod) const {
  if (pod.group.empty()) return pod.started;
  return std::ranges::count_if(group(pod.group), &Pod::started) >= pod.group_size;
}

Time View::ungated_at(const Pod& pod) const {
  if (pod.ungated_at) return *pod.ungated_at;
  if (pod.payment) return pod.payment->since;
  const Workload* own = pod.enqueued ? workload_of(pod) : nullptr;
  return std::max(pod.created, own != nullptr ? own->admitted_at.value_or(Time()) : Time());
}

bool View::is_admitted(const ClaimId& budget) const {
  const Workload* held = workload(budget);
  return held != nullptr && held->admitted() && !is_outgrown(budget) && giving_back(budget) == nullptr;
}

View::KeyUse View::key_at(NodeId scope, std::string_view path) const {
  return {{keys::key_id(run.ref.ns, scope == kRoot, budgets.keys.at(scope).text), fill_indexes(run[scope].path, path)},
          scope};
}

std::optional<View::KeyUse> View::key_of(const Step& step) const {
  const NodeId scope = budgets.covers[static_cast<std::size_t>(step.at.node)].key;
  if (scope == kNoNode || step.pod->origin.exit) return std::nullopt;
  return key_at(scope, step.pod->origin.path);
}

bool View::holds(const KeyUse& key) const {
  const auto standing = snapshot.shared.keys.find(key.place);
  return standing != snapshot.shared.keys.end() && standing->second.holds && giving_back(id_of(key.place)) == nullptr;
}

const circles::WayOut* View::giving_back(std::string_view id) const {
  const auto& ways = snapshot.shared.circles.ways_out;
  const auto way = std::ranges::find_if(ways, [&](const circles::WayOut& each) {
    return each.kind == circles::WayOut::Kind::kGiveBack && each.id == id;
  });
  return way == ways.end() ? nullptr : &*way;
}

std::optional<View::KeyUse> View::missing_key(const Claim& claim) const {
  if (budgets.keys.empty()) return std::nullopt;
  std::optional<KeyUse> inner;
  if (const auto* budget = std::get_if<Budget>(&claim.demand)) {
    if (run[budget->scope].exit) return std::nullopt;
    const NodeId scope = budgets.covers[static_cast<std::size_t>(budget->scope)].key;
    if (scope != kNoNode) inner = key_at(scope, run[budget->scope].path);
  } else {
    const Step& step = steps_of(claim).front();
    if (step.pod->origin.exit || step.pod->origin.helper) return std::nullopt;
    inner = key_of(step);
  }
  if (lacks_run_key()) return key_at(kRoot, "");
  return inner && !holds(*inner) ? inner : std::nullopt;
}

std::string View::name_for(std::string_view purpose) const { return object_name(run.ref.name, run.ref.uid, purpose); }

bool is_exit_handler(const Claim& claim) { return steps_of(claim).front().pod->origin.exit; }

bool is_launcher(const Claim& claim) {
  const auto* exempt = std::get_if<Exempt>(&claim.demand);
  return exempt != nullptr && exempt->why == Exemption::kHelper && !exempt->step.pod->origin.helper;
}

Pods pods_of(std::span<const Step> steps) {
  Pods pods;
  pods.reserve(steps.size());
  for (const Step& step : steps) pods.push_back(step.pod);
  return pods;
}

std::vector<PodSet> sets_of(const Pods& pods) {
  std::map<Shape, int> counts;
  for (const Pod* pod : pods) ++counts[pod->traits->shape];
  std::vector<PodSet> sets;
  sets.reserve(counts.size());
  for (const auto& [shape, count] : counts) sets.push_back({shape, count});
  return sets;
}

Time first_created(const Pods& pods, Time otherwise) {
  return pods.empty() ? otherwise : std::ranges::min(pods, {}, &Pod::created)->created;
}

}  // namespace gangway::planner
