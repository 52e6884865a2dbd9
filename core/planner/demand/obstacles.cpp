#include "core/planner/demand/obstacles.h"

#include <algorithm>

namespace gangway::planner {

Obstacles::Obstacles(const View& view, std::optional<Pause> pause) : view_(view), pause_(std::move(pause)) {
  for (const auto& [place, status] : view.snapshot.shared.keys) {
    if (status.holds) continue;
    const keys::KeyStatus*& first = first_waiters_[place.key];
    if (first == nullptr || first->position == 0 || (status.position > 0 && status.position < first->position))
      first = &status;
  }
  if (view.budgets.turns.empty()) return;
  find_scopes_under_way();
  give_free_turns();
}

std::optional<Obstacle> Obstacles::on(const Claim& claim) const {
  if (view_.winding_down && !is_exit_handler(claim)) return Why(wait::RunEnding());
  if (pause_) return *pause_;
  if (const auto& key = view_.snapshot.shared.makers_key; key && view_.lacks_makers_key())
    return Why(wait::ForKey{key->terms.text, key->status.position, key->status.ahead, key->status.holders,
                            key->status.trouble});
  const Claim* first = &claim;
  while (view_.lacks_budget(*first)) first = &view_.budget(first->after.value_or(""));
  if (const auto key = view_.missing_key(*first)) return Why(wait_for(*key));
  if (first != &claim) return BehindBudget{first->id};
  if (view_.winding_down || claim.turn == kNoNode || on_turn_.contains(claim.turn)) return std::nullopt;
  return Why(wait::ForTurn());
}

// All parts of the run that wait for one key give the place of the first, so that they make one line of its reasons.
wait::ForKey Obstacles::wait_for(const View::KeyUse& key) const {
  const auto first = first_waiters_.find(key.place.key);
  const keys::KeyStatus status = first != first_waiters_.end() ? *first->second : keys::KeyStatus();
  return {view_.budgets.keys.at(key.scope).text, status.position, status.ahead, status.holders, status.trouble};
}

bool Obstacles::is_idle_launcher(const Claim& claim) const {
  const auto& jobs = view_.snapshot.jobs;
  const auto has_quota = [](const Workload* job) { return job->open() && job->reserved; };
  if (!paused() || !is_launcher(claim) || std::ranges::any_of(jobs, has_quota)) return false;
  return std::ranges::any_of(view_.snapshot.family.children, &Child::is_under_way) ||
         (stops_steps() && std::ranges::any_of(jobs, &Workload::open));
}

// A scope keeps its turn from its first step until it ends.
void Obstacles::find_scopes_under_way() {
  const Run& run = view_.run;
  for (NodeId id = kRoot; id < run.size(); ++id) {
    const NodeId turn = view_.budgets.covers[static_cast<std::size_t>(id)].turn;
    const bool has_run = run[id].progress == Progress::kRunning || run[id].progress == Progress::kSucceeded;
    if (turn != kNoNode && run[id].kind == Node::Kind::kStep && has_run && !has_ended(run[turn].progress))
      on_turn_.insert(turn);
  }
  // The pods can be ahead of the run's status.
  for (const Claim& claim : view_.claims) {
    if (claim.turn == kNoNode) continue;
    for (const auto& [pod, at] : steps_of(claim)) {
      const bool between_steps = pod->on_node && !run.status_offloaded && !has_ended(run[claim.turn].progress);
      if (pod->occupying() || (pod->live() && pod->enqueued) || between_steps) on_turn_.insert(claim.turn);
    }
  }
}

// A slot that no scope is using goes to the scope with the oldest waiting pod.
void Obstacles::give_free_turns() {
  const auto& slots_of = view_.budgets.turns;
  for (const Claim& claim : view_.claims) {
    const bool waits = std::ranges::any_of(steps_of(claim), [](const Step& step) { return step.pod->waiting(); });
    if (claim.turn == kNoNode || !waits || view_.lacks_budget(claim) || view_.missing_key(claim) ||
        claim.policy.problem)
      continue;
    const auto shares_a_slot = [&](NodeId other) {
      return std::ranges::any_of(slots_of.at(claim.turn),
                                 [&](const auto& slot) { return slots_of.at(other).contains(slot.first); });
    };
    if (std::ranges::none_of(on_turn_, shares_a_slot)) on_turn_.insert(claim.turn);
  }
}

}  // namespace gangway::planner
