// Puts the reason for a wait where a run's author looks: in the engine's own message for a step, and for a held run.
#pragma once

#include "core/planner/decision.h"

namespace gangway::planner {

// `waits` are not merged yet. One pod speaks for all that wait alike, so a wide gang or loop costs two writes.
Decision explain_on_pods(const View& view, std::span<const Wait> waits);

// What Run::message should be. `waiting` is the annotation that the run is to have.
std::string message_for_run(const View& view, std::optional<bool> held, std::string_view waiting);

}  // namespace gangway::planner
