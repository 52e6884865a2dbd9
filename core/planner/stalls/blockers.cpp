#include "core/planner/stalls/blockers.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/planner/demand/limits.h"

namespace gangway::planner {

namespace permit {
std::string of_lock(const std::string& lock) { return "lock " + lock; }
std::string of_key(const keys::KeyId& key) { return "key " + key; }
std::string of_end(const RunKey& run) { return "end of " + run; }
std::string of_parallelism(const Run& run) { return "parallelism of " + run.ref.uid; }
std::string of_turn(const Run& run, std::string_view slot) {
  return fmt::format("turn of {} at {}", run.ref.uid, slot);
}
std::string of_resource_quota(const Run& run, std::string_view title) {
  return fmt::format("{} {}", run.ref.ns, title);
}
std::string of_live_pods(const Run& run) { return "pods in " + run.ref.ns; }
}  // namespace permit

namespace {

using circles::Permits;

// Pods that are no workflow's can hold a part of a ResourceQuota, and nothing says whether they will end.
constexpr Duration kPatienceWithOthers = std::chrono::minutes(5);

bool is_daemon_step(const Node& node) { return node.spec && node.spec->daemon; }

}  // namespace

Blockers::Blockers(const Situation& situation) : situation_(situation), view_(situation.view), run_(view_.run) {
  int lasting = 0;
  for (const Claim& claim : view_.claims) {
    for (const Step& step : steps_of(claim)) {
      if (step.pod->origin.helper || (!step.pod->live() && !step.pod->occupying())) continue;
      pods_.emplace(step.at.node, std::pair(&claim, step));
      const auto& spec = run_[step.at.node].spec;
      lasting += step.pod->waiting() || (spec && (spec->daemon || spec->launcher)) ? 1 : 0;
    }
  }
  for (const InLine& asked : situation.in_line) tickets_.emplace(asked.claim, &asked);
  is_parallelism_full_ = run_.parallelism && lasting >= *run_.parallelism && !run_.status_offloaded;
}

std::vector<std::size_t> Blockers::of(std::span<const NodeId> nodes, std::optional<std::string_view> family) {
  todo_.clear();
  seen_nodes_.clear();
  seen_claims_.clear();
  found_.clear();
  waiter_ = nullptr;
  is_busy_ = false;
  for (const NodeId id : nodes) plan_visit(id);
  if (situation_.needs_help) add({"somebody", "somebody", circles::Somebody()});
  for (const Child& child : view_.snapshot.family.children) {
    if (family && child.is_under_way && is_within(child.step.value_or(""), *family)) add_end_of(child);
  }
  while (!todo_.empty() && !is_busy_) {
    const NodeId id = todo_.back().first;
    waiter_ = todo_.back().second;
    todo_.pop_back();
    visit(id);
  }
  return is_busy_ ? std::vector<std::size_t>() : std::vector(found_.begin(), found_.end());
}

void Blockers::plan_visit(NodeId id) {
  if (seen_nodes_.insert(id).second) todo_.emplace_back(id, waiter_);
}

Blockers::Blocker& Blockers::add(circles::Awaited awaited) {
  const auto [entry, is_new] = by_id_.try_emplace(awaited.id, all_.size());
  if (is_new) all_.push_back({std::move(awaited)});
  Blocker& blocker = all_[entry->second];
  found_.insert(entry->second);
  if (waiter_ != nullptr) blocker.claims.insert(waiter_);
  blocker.awaited.has_pods = !blocker.claims.empty();
  return blocker;
}

void Blockers::add_key(const keys::KeyId& key, const ConcurrencyKey& terms) {
  add({key, fmt::format(R"(the concurrency key "{}")", printable(terms.text, 120)),
       Permits{permit::of_key(key), 1, terms.limit}});
}

void Blockers::add_end_of(const Child& child) {
  add({child.run, "run " + child.name, Permits{permit::of_end(child.run)}});
}

void Blockers::add_hold() {
  if (run_.hold != Hold::kOurs) return;
  if (view_.lacks_run_key()) return add_key(view_.key_at(kRoot, "").place.key, view_.budgets.keys.at(kRoot));
  for (const Claim* budget : budgets_around(view_.budgets, kRoot)) add_tickets_of(*budget);
}

void Blockers::add_parallelism(NodeId id) {
  if (!is_parallelism_full_ || run_[id].exit) return;
  const std::string& path = run_[id].path;
  add({"parallelism " + path, fmt::format("a place in its parallelism of {}", *run_.parallelism),
       Permits{permit::of_parallelism(run_), 1, *run_.parallelism}})
      .path = path;
}

void Blockers::add_quota(const std::string& queue, int priority, std::span<const PodSet> sets) {
  const Queues& queues = view_.snapshot.queues;
  const ClusterQueue* behind = queues.behind(run_.ref.ns, queue);
  if (behind == nullptr || sets.empty()) return;
  const auto title = fmt::format("{} in queue {}", describe(total(sets)), queue);
  circles::Awaited awaited{fmt::format("{} at {} on {}", title, priority, sets.front().shape.node_constraints), title};
  if (!by_id_.contains(awaited.id))
    awaited.what = circles::QuotaNeed{queues.find_local(run_.ref.ns, queue)->cluster_queue, priority,
                                      line::need_of(queues, run_.ref.ns, *behind, sets)};
  add(std::move(awaited));
}

void Blockers::add_tickets_of(const Claim& claim) {
  for (auto [ticket, last] = tickets_.equal_range(&claim); ticket != last; ++ticket)
    add_quota(ticket->second->queue, ticket->second->priority, ticket->second->sets);
}

bool Blockers::add_obstacles_of(const Claim& claim) {
  const Claim* first = &claim;
  while (view_.lacks_budget(*first)) first = &view_.budget(first->after.value_or(""));
  if (const auto key = view_.missing_key(*first)) {
    add_key(key->place.key, view_.budgets.keys.at(key->scope));
    return true;
  }
  if (first != &claim) add_tickets_of(*first);
  return first != &claim;
}

void Blockers::visit(NodeId id) {
  const Node& node = run_[id];
  const auto [first, last] = pods_.equal_range(id);
  for (auto each = first; each != last; ++each) visit_pod(*each->second.first, each->second.second);
  if (has_ended(node.progress) || (first != last && node.children.empty())) return;
  if (node.progress <= Progress::kPending) visit_start(id);
  for (const NodeId child : node.children) plan_visit(child);
  // An engine that is held, or whose parallelism is full, does not even notice that a scope has ended.
  if (!node.children.empty()) add_hold();
  const auto is_over = [&](NodeId child) { return has_ended(run_[child].progress); };
  if (!node.children.empty() && std::ranges::all_of(node.children, is_over)) add_parallelism(id);
  if (node.delegated && node.progress != Progress::kNotStarted) visit_launcher(node.path);
  if (node.kind == Node::Kind::kOther && !node.delegated && node.progress == Progress::kRunning) is_busy_ = true;
  if (node.kind == Node::Kind::kWait && node.progress == Progress::kRunning) {
    const int reservation = view_.budgets.covers[static_cast<std::size_t>(id)].reservation;
    const Claim* asked = reservation < 0 ? nullptr : &view_.budgets.claims[static_cast<std::size_t>(reservation)];
    if (asked != nullptr) add_tickets_of(*asked);
    if (asked == nullptr || !tickets_.contains(asked)) add({"somebody", "somebody", circles::Somebody()});
  }
}

// For a node that its engine has yet to start.
void Blockers::visit_start(NodeId id) {
  bool is_next = true;
  for (NodeId at = id; at != kNoNode && (at == kRoot || run_[at].progress <= Progress::kPending);
       at = run_[at].parent) {
    if (const auto& lock = run_[at].awaited_lock) {
      add({"lock " + lock->name, "the lock " + lock->name, Permits{permit::of_lock(lock->name), 1, lock->size}});
      is_next = false;
    }
    for (const NodeId earlier : run_[at].after) {
      const bool is_up = is_daemon_step(run_[earlier]) && run_[earlier].progress == Progress::kRunning;
      if (is_up || has_ended(run_[earlier].progress)) continue;
      is_next = false;
      plan_visit(earlier);
    }
  }
  if (run_[id].kind != Node::Kind::kStep || !is_next) return;
  add_hold();
  const NodeId loop = run_.enclosing(id, Node::Kind::kLoop);
  add_parallelism(loop != kNoNode ? loop : id);
}

void Blockers::visit_pod(const Claim& claim, const Step& step) {
  const Node& node = run_[step.at.node];
  if (step.pod->waiting()) {
    if (seen_claims_.insert(&claim).second) visit_gated(claim);
  } else if (step.pod->running() && is_daemon_step(node)) {
    plan_visit(run_.enclosing(step.at.node, Node::Kind::kGraph));
  } else if (step.pod->running() && node.spec && node.spec->launcher) {
    if (!add_obstacles_of(claim)) visit_launcher(step.pod->origin.path);
  } else {
    is_busy_ = true;
  }
}

void Blockers::visit_gated(const Claim& claim) {
  const auto runs = [](const Step& step) { return step.pod->occupying(); };
  is_busy_ |= std::ranges::any_of(steps_of(claim), runs);
  if (view_.winding_down && !is_exit_handler(claim)) return;
  const Claim* outer_waiter = std::exchange(waiter_, &claim);
  const auto half_made = std::ranges::find(situation_.half_made, &claim, &HalfMade::claim);
  if (const auto& key = view_.snapshot.shared.makers_key; key && view_.lacks_makers_key()) {
    add_key(key->key, key->terms);
  } else if (add_obstacles_of(claim)) {
    // The engine goes on making members meanwhile, so nothing else is certain yet.
  } else if (claim.turn != kNoNode && !situation_.obstacles.scopes_on_turn().contains(claim.turn)) {
    for (const auto& slot : view_.budgets.turns.at(claim.turn))
      add({"turn " + slot.first, "its turn at " + slot.first, Permits{permit::of_turn(run_, slot.first)}});
  } else if (half_made != situation_.half_made.end()) {
    visit_half_made(*half_made);
  } else if (claim.paid_by && view_.is_admitted(*claim.paid_by)) {
    for (const auto& [node, user] : pods_) {
      if (user.first->paid_by == claim.paid_by && user.second.pod->occupying()) plan_visit(node);
    }
  } else {
    add_tickets_of(claim.paid_by ? view_.budget(*claim.paid_by) : claim);
  }
  waiter_ = outer_waiter;
}

void Blockers::visit_half_made(const HalfMade& gang) {
  for (const NodeId id : gang.missing) {
    // The walk may have come by already, on behalf of no gang.
    if (!seen_nodes_.insert(id).second) visit_start(id);
    todo_.emplace_back(id, waiter_);
  }
  const auto shortages = shortages_of(view_, gang);
  for (const Shortage& each : shortages)
    add({each.title, each.title, Permits{permit::of_resource_quota(run_, each.title), each.each, each.limit}});
  if (shortages.empty() || view_.snapshot.pods_in_namespace <= std::ssize(gang.waiting)) return;
  const Time patience = std::ranges::max(pods_of(gang.waiting), {}, &Pod::created)->created + kPatienceWithOthers;
  next_change_ = std::max(patience, view_.now + kEnginePasses);
  // No workflow's pod in the namespace will end, if all of them are in half-made gangs.
  if (view_.now >= patience)
    add({"pods", shortages.front().title, Permits{permit::of_live_pods(run_), 1, view_.snapshot.pods_in_namespace}});
}

void Blockers::visit_launcher(const std::string& path) {
  bool waits = false;
  for (const Child& child : view_.snapshot.family.children) {
    if (!child.is_under_way || !is_within(path, child.step.value_or(""))) continue;
    add_end_of(child);
    waits = true;
  }
  if (waits) return;
  // Nothing says which job is this step's, so it may be any.
  for (const Workload* job : view_.snapshot.jobs) {
    if (!job->open()) continue;
    std::vector<PodSet> sets;
    std::ranges::transform(job->sets, std::back_inserter(sets), &AdmittedSet::set);
    add_quota(job->queue, job->priority, sets);
    is_busy_ |= job->reserved;
    waits = true;
  }
  is_busy_ |= !waits;
}

}  // namespace gangway::planner
