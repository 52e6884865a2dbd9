// The hooks on a pod's status.
#pragma once

#include "core/cache/cache.h"
#include "webhooks/verdict.h"

namespace gangway::webhooks {

// UPDATE of the status of a pod that is being stopped. Stores what core/planner/ending.h decides.
Verdict review_status(const ReviewRequest& request, const Cache& cache);

}  // namespace gangway::webhooks
