// A gang's phase. It is derived here, once for each plan. docs/architecture.md has the diagram.
#pragma once

#include <string>
#include <variant>

#include "core/planner/demand/gang_state.h"
#include "core/planner/demand/obstacles.h"
#include "core/planner/rounds.h"

namespace gangway::planner {

namespace phase {

// No pod of it is live, or its run has ended.
struct Ended {};
// The pod group cannot go on, and the gang starts a new round.
struct Rebuilding {
  Rebuild cause;
};
// The gang can never start.
struct Failed {
  std::string why;
};
// The cluster does not serve the API of its gang scheduler.
struct Blocked {};
// These pods were made for another pod group or scheduler, which no pod can change.
struct Recreating {
  Pods strays;
};
// The gang may not ask for quota now.
struct Obstructed {
  Obstacle by;
};
// Some of its core are missing, or its size is not known.
struct Forming {
  Why why;
};
// The gang is whole, and sits out the delay after a false start.
struct Backoff {
  Time until;
};
// The gang is whole, and asks for quota in this plan.
struct Ready {};
// Kueue has it, and has not admitted it yet.
struct Queued {};
// Kueue has admitted an elastic gang's core, and it is not known yet how many more members start.
struct Selecting {};

// Kueue has admitted it, and some of its core are still gated.
struct Admitted {};
// None of its core is gated.
struct Running {};

}  // namespace phase

using GangPhase = std::variant<phase::Ended, phase::Rebuilding, phase::Failed, phase::Blocked, phase::Recreating,
                               phase::Obstructed, phase::Forming, phase::Backoff, phase::Ready, phase::Queued,
                               phase::Selecting, phase::Admitted, phase::Running>;

GangPhase phase_of(const View& view, const Obstacles& obstacles, const GangState& gang);

// When the gang fails for a member that its engine has left out. nullopt if it has left out none.
std::optional<Time> deadline_to_form(const View& view, const GangState& gang);

}  // namespace gangway::planner
