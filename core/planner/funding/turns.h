// The loop enqueues nothing before its turn in its ClusterQueue's line. core/coordinator/line/advance.h gives the
// turns.
#pragma once

#include "core/planner/decision.h"
#include "core/planner/demand/demand.h"
#include "core/planner/fallback.h"

namespace gangway::planner {

// What to do about something that has no quota yet.
struct Turn {
  // Has its place in line, if it has one.
  Decision decision;
  bool may_enqueue = true;
  bool must_leave = false;
  // As line::Sent::avoid.
  std::vector<std::string> avoid;
};

// `wait` is what wait_for_kueue says of it.
Turn turn_of(const View& view, const Wait& wait, InLine asked);
Turn turn_of(const View& view, const Wait& wait, const Ask& ask, const Fallback& fallback);

// Helpers, rejoining members and the like bypass the line, because running work waits for them or times them.
bool is_outside_line(const View& view, const Ask& ask);
// For an ask that is not outside the line.
InLine ticket_of(const View& view, const Ask& ask, const Fallback& fallback);

// Whether the run has been told to wait for a starved ticket in that queue.
bool is_held_back(const View& view, const std::string& local_queue);

}  // namespace gangway::planner
