// The heaviest set of tasks in a dependency graph that can be under way at once.
#pragma once

#include <span>
#include <vector>

#include "model/resources.h"

namespace gangway {

struct WeightedTask {
  Amount weight = 0;
  // Indexes of the tasks that come before it.
  std::vector<std::size_t> after;
  // Still runs when those that come after it do.
  bool lingers = false;
};

Amount heaviest_antichain(std::span<const WeightedTask> tasks);

}  // namespace gangway
