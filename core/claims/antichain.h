// The heaviest set of tasks in a dependency graph that can be under way at once.
#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/model/kubernetes/resources.h"

namespace gangway {

struct WeightedTask {
  Amount weight = 0;
  // Indexes of the tasks that come before it.
  std::vector<std::size_t> after;
  // Still runs when those that come after it do.
  bool lingers = false;
};

Amount heaviest_antichain(std::span<const WeightedTask> tasks);

// heaviest_antichain, which remembers its answers for large graphs. Safe from any thread.
class AntichainMemo {
 public:
  Amount heaviest(std::span<const WeightedTask> tasks);

 private:
  std::mutex mutex_;
  // By a hash of the graph.
  std::unordered_map<std::size_t, Amount> known_;
};

}  // namespace gangway
