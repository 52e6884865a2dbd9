// What the run's tree and its queue say about seats. The webhook and the planner both go by this.
#pragma once

#include "core/claims/claim.h"
#include "core/model/kueue/queues.h"

namespace gangway {

// Admission checks, topology and admission fair sharing each judge every admission anew.
bool allows_seats(const Queues& queues, std::string_view ns, std::string_view local_queue);
// Whether the step could use a seat, in a queue that allows them.
bool suits_seats(const Run& run, const Step& step, const Policy& policy);

// The loop of which the step is an item, if its engine makes the items' pods as fast as it can. Otherwise kNoNode.
NodeId unpaced_loop_of(const Run& run, NodeId step);

// Whether that loop would fill the queue several times over, so that it gets seats from its first step on. An engine
// can be slower to make pods than they are to end, so that none waits though hundreds are ready.
bool is_in_wide_loop(const Run& run, const Step& step, const Policy& policy, const Queues& queues);

// Whether Kueue may stop one of the queue's Workloads for another, where it finds no room.
bool may_preempt_in(const Queues& queues, const ClusterQueue& queue);

}  // namespace gangway
