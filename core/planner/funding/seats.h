// When more single steps of one run and shape are ready than fit, Kueue admits seats in their place. A seat pays for
// one step at a time, and core/coordinator/line/hand_over.h says whether it then goes to the next.
//
// No seat belongs to a step until it pays for it. So one that waits in Kueue's queue stays there, at no cost, for each
// step in turn while the admitted ones are handed on.
#pragma once

#include <unordered_map>

#include "core/planner/funding/grant.h"
#include "core/planner/funding/seat_kinds.h"

namespace gangway::planner {

// Kueue preempts its newest admission first, so a victim may have worked this much longer than the newest step.
inline constexpr Duration kLongestReuse = std::chrono::minutes(5);
// A seat that nothing waits for is kept so long after its step, for a pod that its engine is about to make.
inline constexpr Duration kLongestVacancy = std::chrono::seconds(3);

// How a step that can use a seat stands.
struct SeatUse {
  // As line::Batch::seat_kind.
  std::string_view kind;
  // The seat on which it starts now, or which waits in Kueue's queue for it. Null if there is none.
  const Workload* seat = nullptr;
  // What it is to ask Kueue for at its turn. Null if no step would come after it, so that its pod is enqueued.
  const NewWorkload* new_seat = nullptr;
};

struct SeatPlan {
  // Stops the steps of evicted seats, gives back the seats that no step gets, and offers vacant ones to the line.
  Decision decision;
  std::unordered_map<const Ask*, SeatUse> uses;
};

// The result points into `kinds`.
SeatPlan plan_seats(const View& view, const SeatKinds& kinds);

// For an admitted seat. nullopt until the cache has its flavors.
std::optional<Grant> pay_from_seat(const View& view, const Workload& seat, const Ask& ask);

}  // namespace gangway::planner
