// The hooks on pods.
#pragma once

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// CREATE. Gates a step, and enqueues it if the answer is certain; otherwise the loop will. The result is the same
// whether Kueue's hook runs before or after, and however often this one does.
Verdict admit_pod(const Request& request, const Cache& cache);
// An engine copies its run's queue label to the object that makes its helpers. Kueue would then hold quota for that
// object, which the run's own steps may need, so the label is removed. Its pods are judged like any helper.
Verdict admit_owner_of_helpers(const Request& request, const Cache& cache);

// UPDATE. Drops our gate inside the write in which Kueue drops its own, which saves a write to every pod.
Verdict ungate_with_kueue(const Request& request, const Cache& cache);

// `object` is the request's new or old one. nullopt if no engine knows the pod.
std::optional<Pod> read_engines_pod(const Request& request, JsonView object);

// Null for a run that is not cached or has ended. An ended one says nothing of a new pod: it is being retried.
const Run* run_of(const Pod& pod, const Cache& cache);

}  // namespace gangway::webhooks
