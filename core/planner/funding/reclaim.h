// A reservation gives quota back as its run narrows. Kueue never hands that back while the Workload is admitted, so
// nothing goes that a step, a retry or a requeue could still need.
#pragma once

#include "core/planner/decision.h"
#include "core/planner/funding/room.h"

namespace gangway::planner {

// `room` is what is free beside the pods that run now. `seen` is as for an Outlook.
Decision reclaim(const View& view, const Claim& reservation, const Workload& workload, const ReservationRoom& room,
                 std::span<const Step> seen);

}  // namespace gangway::planner
