// Engines count gated pods towards `parallelism` and semaphores. Half-made gangs that fill such a limit would wait for
// each other for ever, so the youngest is failed.
#pragma once

#include <span>
#include <vector>

#include "planner/demand/demand.h"

namespace gangway::planner {

struct Limits {
  Decision decision;
  // Semaphores are shared between runs. Each run reports its gangs' shares, and fails only a gang of its own.
  std::vector<LockShare> shares;
};

Limits check_limits(const View& view, std::span<const HalfMade> half_made);

}  // namespace gangway::planner
