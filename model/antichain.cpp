#include "model/antichain.h"

// g++ 12 sees uninitialised reads in Boost's edge iterators, where there are none.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/edmonds_karp_max_flow.hpp>

#include <algorithm>

namespace gangway {
namespace {

using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;
using Network = boost::adjacency_list<
    boost::vecS, boost::vecS, boost::directedS, boost::no_property,
    boost::property<boost::edge_capacity_t, Amount,
                    boost::property<boost::edge_residual_capacity_t, Amount,
                                    boost::property<boost::edge_reverse_t, Traits::edge_descriptor>>>>;

void connect(Network& network, std::size_t from, std::size_t to, Amount capacity) {
  const auto forward = add_edge(from, to, network).first;
  const auto backward = add_edge(to, from, network).first;
  put(boost::edge_capacity, network, forward, capacity);
  put(boost::edge_capacity, network, backward, 0);
  put(boost::edge_reverse, network, forward, backward);
  put(boost::edge_reverse, network, backward, forward);
}

}  // namespace

// A task can hand its quota on to any that comes after it. What cannot be handed on must be there at once, so the
// answer is the total less the greatest flow of hand-overs (Dilworth's theorem, with weights).
Amount heaviest_antichain(std::span<const WeightedTask> tasks) {
  Amount sum = 0;
  for (const auto& task : tasks) sum = std::min(kMostAmount, sum + task.weight);
  if (sum == 0 || sum == kMostAmount || std::ranges::all_of(tasks, [](const auto& task) { return task.after.empty(); }))
    return sum;

  const std::size_t count = tasks.size();
  const std::size_t source = 2 * count;
  const std::size_t sink = source + 1;
  Network network(sink + 1);
  for (std::size_t start = 0; start < count; ++start) {
    const std::size_t end = count + start;
    if (!tasks[start].lingers) connect(network, source, end, tasks[start].weight);
    connect(network, start, sink, tasks[start].weight);
    connect(network, start, end, sum);
    for (const std::size_t earlier : tasks[start].after) connect(network, count + earlier, start, sum);
  }
  return sum - boost::edmonds_karp_max_flow(network, source, sink);
}

}  // namespace gangway
