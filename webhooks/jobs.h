// The hooks on jobs that a step creates, or that were written for kube-queue.
#pragma once

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// Gives the job its step's queue and priority, unless it has its own and no rule is enforced. Kueue's hook, which comes
// next, suspends it.
Verdict admit_job(const ReviewRequest& request, const Cache& cache);

// Warns if the job has a queue and Kueue's hook has not suspended it.
Verdict check_job(const ReviewRequest& request, const JobKind& kind);

}  // namespace gangway::webhooks
