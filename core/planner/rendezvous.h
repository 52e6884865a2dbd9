// How a gang's members find their rank 0.
//
// DNS caches both an address and the lack of one, and an old address can pass to another gang's pod. So each round of a
// gang has a name of its own, which nobody has asked for before.
#pragma once

#include "core/planner/demand/demand.h"

namespace gangway::planner {

// A pod can be made before its settings are known, and only a new pod can get the variables.
Decision recreate_pods_without_variables(const View& view, const Claim& claim);

// For an ask whose pods are being ungated.
Decision ensure_service(const View& view, const Ask& ask);
void add_leader_marks(const View& view, const Claim& claim, const Pod& pod, StartMarks& marks);

Decision remove_unused_services(const View& view);

}  // namespace gangway::planner
