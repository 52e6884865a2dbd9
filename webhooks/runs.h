// The mutating hooks on runs.
#pragma once

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// CREATE. Holds a run that must wait for a slot or a reservation.
Verdict admit_run(const ReviewRequest& request, const Engine& engine, const CacheReader& reader);

// UPDATE that ends a run's hold. Puts it back if the run must still wait. Pod gates would stop it anyway; this keeps
// it from making pods. Also UPDATE that puts an old copy of our annotations back or names a maker, which is undone.
Verdict keep_hold(const ReviewRequest& request, const Engine& engine, const CacheReader& reader);

// For a new run or task whose author wrote no timeout.
Verdict take_over_timeout(const ReviewRequest& request, const Engine& engine, const CacheReader& reader);

}  // namespace gangway::webhooks
