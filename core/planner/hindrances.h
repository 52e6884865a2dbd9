// The waits that are not for Gangway or Kueue: a pod that is ungated and does not start, and one that its engine may
// not create. They change nothing, and only say why.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

Decision explain_hindrances(const View& view);
// A write of Gangway's that a policy refuses is a wait too.
Decision explain_refused_writes(const View& view);

}  // namespace gangway::planner
