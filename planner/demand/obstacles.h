// What keeps a claim from asking for quota at all: the run's end, a pause, a slot, or its turn at a shared slot.
#pragma once

#include <optional>
#include <set>
#include <variant>

#include "planner/view.h"
#include "status/wait.h"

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
  // nullopt if the claim may ask.
  [[nodiscard]] std::optional<Obstacle> on(const Claim& claim) const;
  // Pods of the claim that are enqueued and still gated must leave the queue.
  [[nodiscard]] bool must_leave_queue(const Claim& claim) const { return paused() || view_.lacks_budget(claim); }

 private:
  void find_scopes_under_way();
  void give_free_turns();

  const View& view_;
  std::optional<Pause> pause_;
  // Scopes of one run that share a slot use it one at a time. These have their turn now.
  std::set<NodeId> on_turn_;
};

}  // namespace gangway::planner
