// How a gang's members find their rank 0.
//
// DNS caches both an address and the lack of one, and an old address can pass to another gang's pod. So each round of a
// gang has a name of its own, which nobody has asked for before.
#pragma once

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// That of the gang's present round.
std::string service_of(const View& view, const Claim& gang);

// A pod that was made before its settings were known is made again, since only a new pod can get the variables. One in
// its author's own pod group is failed, since each member of that would take itself for rank 0.
Decision turn_away_pods_that_cannot_meet(const View& view, const Claim& claim);

// For an ask whose pods are being ungated. One gang can have many asks, and `so_far` shows what they have ensured.
Decision ensure_service(const View& view, const Ask& ask, const LedgerEdit& so_far);
void add_leader_marks(const View& view, const Claim& claim, const Pod& pod, StartMarks& marks);

Decision remove_unused_services(const View& view);

}  // namespace gangway::planner
