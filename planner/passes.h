// The planner's passes, in the order in which plan() makes them, and what they call in each other.
#pragma once

#include "planner/draft.h"

namespace gangway::planner {

// pause.cpp: reports evictions, and pauses the run if one was a deactivation or its time is up.
void plan_pause(Draft& draft);
// places.cpp
void plan_places(Draft& draft);
// steps.cpp: every claim of pods. Gangs go on to gang.cpp.
void plan_claims(Draft& draft);
void plan_gang(Draft& draft, const Claim& claim);
// limits.cpp: fails a half-made gang that keeps itself or others from ever forming.
void plan_limits(Draft& draft);
// budgets.cpp: slots, reservations and the run's hold. Orders go on to reservation.cpp.
void plan_budgets(Draft& draft);
// sweep.cpp: closes groups, and takes our marks and Kueue's off pods that are done.
void plan_sweep(Draft& draft);
// report.cpp: says why the run waits, and writes the run.
void plan_report(Draft& draft);

// A step on its own, or one of a gang that comes after its `gang-min`.
void plan_single(Draft& draft, const Claim& claim, const Step& step, std::optional<Rank> rank);
// Whether these waiting pods must stay unseen by Kueue for now. Records why.
bool holds_back(Draft& draft, const Claim& claim, const Pods& pods);
std::string awaits_approval(std::string_view approvers);
// Records the wait of something that Kueue has been asked for. `workload` may be null.
void wait_in_queue(Draft& draft, Wait wait, const Policy& policy, const Workload* workload);
// Lifts the gates of those `pods` that Kueue has let go. `placed` is how many a gang scheduler should wait for.
void lift(Draft& draft, const Claim& claim, const Pods& pods, int placed);
void place(Draft& draft, const Claim& claim, int count);
// For `on-eviction: protect`.
void protect(Draft& draft, const Policy& policy, const Workload& workload);
inline constexpr int kProtectedPriority = INT32_MAX;

// The name of a kept place; an empty name if none is left; nothing if one is about to be made.
std::optional<std::string> take_place(Draft& draft, const Claim& claim);

// Releases what fits. Returns the orders that would not fit however long they waited.
std::vector<const Order*> pay_orders(Draft& draft, const Claim& reservation, const Workload& workload);

}  // namespace gangway::planner
