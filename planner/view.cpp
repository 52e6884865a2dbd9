#include "planner/view.h"

#include <algorithm>

#include "model/names.h"

namespace gangway::planner {

View::View(const Snapshot& from, const Run& of, Time at)
    : snapshot(from),
      run(of),
      now(at),
      winding_down(of.ended || of.stopping || (of.deadline && at > *of.deadline)),
      budgets(find_budgets(of, from.site)) {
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
}

void View::index_workloads() {
  for (const Workload* each : snapshot.workloads) {
    const bool ours = each->role != Workload::Role::kPods;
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

bool View::is_admitted(const ClaimId& budget) const {
  const Workload* held = workload(budget);
  return held != nullptr && held->admitted() && !is_outgrown(budget);
}

std::string View::name_for(std::string_view purpose) const { return object_name(run.ref.name, run.ref.uid, purpose); }

bool is_exit_handler(const Claim& claim) { return steps_of(claim).front().pod->origin.exit; }

Pods pods_of(std::span<const Step> steps) {
  Pods pods;
  pods.reserve(steps.size());
  for (const Step& step : steps) pods.push_back(step.pod);
  return pods;
}

Time first_created(const Pods& pods, Time otherwise) {
  return pods.empty() ? otherwise : std::ranges::min(pods, {}, &Pod::created)->created;
}

}  // namespace gangway::planner
