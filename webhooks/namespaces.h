// The hook on a namespace that opts out.
#pragma once

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// Gives it mark::kLeaving if it has runs under way, so that the other hooks still see their pods.
Verdict note_leaving(const ReviewRequest& request, const Cache& cache);

}  // namespace gangway::webhooks
