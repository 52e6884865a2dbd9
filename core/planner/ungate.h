// Turns grants into the writes that let pods start. No other stage removes the gate of a pod that may run.
#pragma once

#include <span>

#include "core/planner/funding/grant.h"

namespace gangway::planner {

Decision ungate(const View& view, std::span<const Grant> grants);

}  // namespace gangway::planner
