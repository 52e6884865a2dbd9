#include "core/advice/overlap.h"

#include <algorithm>
#include <numeric>

namespace gangway {

std::vector<std::size_t> earlier_siblings(const Run& run, NodeId node) {
  return positions_among(run[run[node].parent].children, run[node].after);
}

Amount heaviest_under_limit(const Node& graph, std::span<const WeightedTask> tasks, std::vector<Amount> shares) {
  std::ranges::sort(shares, std::greater());
  if (graph.spec && graph.spec->parallelism && *graph.spec->parallelism < std::ssize(shares))
    shares.resize(static_cast<std::size_t>(*graph.spec->parallelism));
  const Amount sum = std::accumulate(shares.begin(), shares.end(), Amount{0});
  return sum == 0 ? 0 : std::min(sum, heaviest_antichain(tasks));
}

}  // namespace gangway
