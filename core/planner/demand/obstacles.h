// What keeps a claim from asking for quota at all: the run's end, a pause, a concurrency key, a slot, or its turn at a
// shared slot.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <variant>

#include "core/planner/view.h"
#include "core/waits/wait.h"

namespace gangway::planner {

// The first of the claim's budgets that is not admitted. The wait is that budget's.
struct BehindBudget {
  ClaimId budget;
};

using Obstacle = std::variant<Pause, BehindBudget, Why>;

class Obstacles {
 public:
  Obstacles(const View& view, std::optional<Pause> pause);

  [[nodiscard]] bool paused() const { return pause_.has_value(); }
  [[nodiscard]] bool stops_steps() const { return pause_ && pause_->stops_steps; }
  // nullopt if the claim may ask.
  [[nodiscard]] std::optional<Obstacle> on(const Claim& claim) const;
  // Pods of the claim that are enqueued and still gated must leave the queue.
  [[nodiscard]] bool must_leave_queue(const Claim& claim) const {
    return paused() || view_.lacks_budget(claim) || view_.missing_key(claim) || view_.lacks_makers_key();
  }
  [[nodiscard]] wait::ForKey wait_for(const View::KeyUse& key) const;
  // A pause stops a launcher's job or run in place of the launcher, which then needs no slot and no key. One that
  // waits for any other object goes on.
  [[nodiscard]] bool is_idle_launcher(const Claim& claim) const;
  [[nodiscard]] const std::set<NodeId>& scopes_on_turn() const { return on_turn_; }

 private:
  void find_scopes_under_way();
  void give_free_turns();

  const View& view_;
  std::optional<Pause> pause_;
  // Scopes of one run that share a slot use it one at a time. These have their turn now.
  std::set<NodeId> on_turn_;
  std::map<keys::KeyId, const keys::KeyStatus*> first_waiters_;
};

}  // namespace gangway::planner
