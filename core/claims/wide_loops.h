// An engine can be slower to make a loop's pods than they are to end, so that none waits though hundreds are ready.
// The run's tree shows them all the same.
#pragma once

#include "core/claims/claim.h"
#include "core/model/kueue/queues.h"

namespace gangway {

// The loop of which the step is an item, if its engine makes the items' pods as fast as it can. Otherwise kNoNode.
NodeId unpaced_loop_of(const Run& run, NodeId step);

// Whether that loop would fill the queue several times over, so that seats gain from its first step on.
bool is_in_wide_loop(const Run& run, const Step& step, std::string_view local_queue, const Queues& queues);

}  // namespace gangway
