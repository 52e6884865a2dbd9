// What both engines' readers conclude about a node in the same way.
#pragma once

#include "core/model/run/run.h"

namespace gangway {

// For a step that the engine has made, though nothing in the run's templates led to it. Its pod is still queued, by the
// settings that it carries.
void make_stray(Node& node);

// A loop's progress, where its engine records only that of its items.
Progress progress_of_items(const Run& run, NodeId loop);

}  // namespace gangway
