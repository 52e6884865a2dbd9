// The hooks on pods.
#pragma once

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// CREATE. Gates a step, and enqueues it if the answer is certain; otherwise the loop will. The result is the same
// whether Kueue's hook runs before or after, and however often this one does.
Verdict admit_pod(const ReviewRequest& request, const Cache& cache, const std::optional<PodAdditions>& nodes = {});
// Tekton's affinity assistant must go to the `nodes` of the flavor that its run's steps will get. Other helpers may run
// anywhere.
bool is_assistant(JsonView pod);
std::optional<PodAdditions> nodes_for_assistant(const ReviewRequest& request, const CacheReader& reader);
// An engine copies its run's queue label to the object that makes its helpers. Kueue would then hold quota for that
// object, which the run's own steps may need, so the label is removed. Its pods are judged like any helper.
Verdict admit_owner_of_helpers(const ReviewRequest& request, const Cache& cache);

// UPDATE. Undoes anyone else's change to the queue or priority class of a pod that waits. A gang whose pods differ in
// those would never start.
Verdict keep_queue_labels(const ReviewRequest& request);
// UPDATE. Drops our gate inside the write in which Kueue drops its own, which saves a write to every pod.
Verdict ungate_with_kueue(const ReviewRequest& request, const Cache& cache);

// `object` is the request's new or old one. nullopt if no engine knows the pod.
std::optional<Pod> read_engines_pod(const ReviewRequest& request, JsonView object);

// Null for a run that is not cached or has ended. An ended one says nothing of a new pod: it is being retried.
const Run* run_of(const Pod& pod, const Cache& cache);

}  // namespace gangway::webhooks
