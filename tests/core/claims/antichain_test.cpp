#include "core/claims/antichain.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/push_relabel_max_flow.hpp>

#include <numeric>
#include <random>

#include "tests/catch.h"

namespace gangway {
namespace {

// Tries every set of tasks. Each comes only after ones with lower indexes.
Amount by_brute_force(const std::vector<WeightedTask>& tasks) {
  std::vector<unsigned> before(tasks.size());
  unsigned lingering = 0;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    for (const std::size_t earlier : tasks[i].after) before[i] |= before[earlier] | 1U << earlier;
    lingering |= tasks[i].lingers ? 1U << i : 0;
  }
  Amount most = 0;
  for (unsigned set = 0; set < 1U << tasks.size(); ++set) {
    Amount sum = 0;
    bool at_once = true;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if ((set >> i & 1U) == 0) continue;
      sum += tasks[i].weight;
      at_once &= (before[i] & set & ~lingering) == 0;
    }
    if (at_once) most = std::max(most, sum);
  }
  return most;
}

TEST_CASE("the heaviest antichain of a random graph is what trying every set finds") {
  const unsigned seed = GENERATE(range(0U, 300U));
  std::mt19937 random(seed);
  std::vector<WeightedTask> tasks(1 + random() % 9);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    tasks[i] = {.weight = static_cast<Amount>(random() % 10), .lingers = random() % 6 == 0};
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (random() % 3 == 0) tasks[i].after.push_back(earlier);
    }
  }
  CAPTURE(seed);
  CHECK(heaviest_antichain(tasks) == by_brute_force(tasks));
}

// The plain reduction to a flow, with no head start and another algorithm.
Amount by_push_relabel(const std::vector<WeightedTask>& tasks) {
  using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;
  using Reverse = boost::property<boost::edge_reverse_t, Traits::edge_descriptor>;
  using Arc = boost::property<boost::edge_capacity_t, Amount,
                              boost::property<boost::edge_residual_capacity_t, Amount, Reverse>>;
  const std::size_t count = tasks.size();
  const std::size_t source = 2 * count;
  const std::size_t sink = source + 1;
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc> network(sink + 1);
  const auto connect = [&](std::size_t from, std::size_t to, Amount capacity) {
    const auto forward = add_edge(from, to, network).first;
    const auto backward = add_edge(to, from, network).first;
    put(boost::edge_capacity, network, forward, capacity);
    put(boost::edge_capacity, network, backward, 0);
    put(boost::edge_reverse, network, forward, backward);
    put(boost::edge_reverse, network, backward, forward);
  };
  Amount sum = 0;
  for (const WeightedTask& task : tasks) sum += task.weight;
  for (std::size_t start = 0; start < count; ++start) {
    if (!tasks[start].lingers) connect(source, count + start, tasks[start].weight);
    connect(start, sink, tasks[start].weight);
    connect(start, count + start, sum);
    for (const std::size_t earlier : tasks[start].after) connect(count + earlier, start, sum);
  }
  return sum - boost::push_relabel_max_flow(network, source, sink);
}

TEST_CASE("the heaviest antichain of a large graph, in any order, is what the plain flow gives") {
  const unsigned seed = GENERATE(range(0U, 200U));
  std::mt19937 random(seed);
  std::vector<WeightedTask> tasks(2 + random() % 300);
  std::vector<std::size_t> place(tasks.size());
  std::iota(place.begin(), place.end(), 0);
  std::ranges::shuffle(place, random);
  // From a chain to a graph in which a task may follow any other.
  const std::size_t reach = 1 + random() % (1U << seed % 9);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    WeightedTask& task = tasks[place[i]];
    task = {.weight = static_cast<Amount>(random() % 50), .lingers = random() % 40 == 0};
    for (auto edges = i == 0 ? 0 : random() % 4; edges > 0; --edges)
      task.after.push_back(place[i - 1 - random() % std::min(i, reach)]);
  }
  CAPTURE(seed);
  const Amount expected = by_push_relabel(tasks);
  CHECK(heaviest_antichain(tasks) == expected);

  AntichainMemo memo;
  CHECK(memo.heaviest(tasks) == expected);
  for (WeightedTask& task : tasks) task.weight *= 3;
  CHECK(memo.heaviest(tasks) == 3 * expected);
  tasks[place.front()].weight += 1000;
  CHECK(memo.heaviest(tasks) == by_push_relabel(tasks));
}

}  // namespace
}  // namespace gangway
