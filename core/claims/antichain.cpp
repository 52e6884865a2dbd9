// A task can hand its quota on to any that comes after it. What cannot be handed on must be there at once, so the
// answer is the total less the greatest flow of hand-overs (Dilworth's theorem, with weights).
//
// One pass in topological order finds nearly all of that flow, and all of it in a chain or a tree. A general algorithm
// then has only short paths left to find.
#include "core/claims/antichain.h"

#include <boost/graph/compressed_sparse_row_graph.hpp>
// The algorithm's header needs the graph's own functions to be declared first.
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/integer/common_factor_rt.hpp>
#include <boost/range/iterator_range.hpp>

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace gangway {
namespace {

// What can still flow between the tasks' starts and ends.
class Network {
 public:
  explicit Network(std::size_t tasks) : tasks_(tasks) {}

  [[nodiscard]] static std::size_t start(std::size_t task) { return 2 * task; }
  [[nodiscard]] static std::size_t end(std::size_t task) { return 2 * task + 1; }
  [[nodiscard]] std::size_t source() const { return 2 * tasks_; }
  [[nodiscard]] std::size_t sink() const { return 2 * tasks_ + 1; }

  // `sent` has gone that way already, and can be taken back.
  void connect(std::size_t from, std::size_t to, Amount capacity, Amount sent = 0) {
    if (capacity == 0) return;
    ends_.insert(ends_.end(), {{from, to}, {to, from}});
    const auto number = static_cast<Index>(arcs_.size());
    arcs_.insert(arcs_.end(), {{capacity, 0, number}, {sent, 0, number + 1}});
  }

  [[nodiscard]] Amount greatest_flow() const {
    Graph graph(boost::edges_are_unsorted_multi_pass, ends_.begin(), ends_.end(), arcs_.begin(),
                static_cast<Index>(sink() + 1));
    using Edge = Graph::edge_descriptor;
    const auto all = boost::make_iterator_range(edges(graph));
    std::vector<Edge> by_number(arcs_.size());
    for (const Edge edge : all) by_number[graph[edge].number] = edge;
    std::vector<Edge> reverses;
    reverses.reserve(arcs_.size());
    for (const Edge edge : all) reverses.push_back(by_number[graph[edge].number ^ 1U]);
    return boost::boykov_kolmogorov_max_flow(
        graph, get(&Arc::capacity, graph), get(&Arc::residual, graph),
        boost::make_iterator_property_map(reverses.begin(), get(boost::edge_index, graph)),
        get(boost::vertex_index, graph), static_cast<Index>(source()), static_cast<Index>(sink()));
  }

 private:
  using Index = std::uint32_t;
  struct Arc {
    Amount capacity;
    Amount residual;
    // An arc and its reverse differ in the last bit.
    Index number;
  };
  using Graph =
      boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Arc, boost::no_property, Index, Index>;

  std::size_t tasks_;
  std::vector<std::pair<Index, Index>> ends_;
  std::vector<Arc> arcs_;
};

std::vector<std::size_t> count_followers(std::span<const WeightedTask> tasks) {
  std::vector<std::size_t> followers(tasks.size());
  for (const WeightedTask& task : tasks) {
    for (const std::size_t earlier : task.after) ++followers[earlier];
  }
  return followers;
}

// Tasks in a cycle have no such order. They only leave more to the general algorithm.
std::vector<std::size_t> in_topological_order(std::span<const WeightedTask> tasks) {
  // From the back, since a task names what comes before it.
  std::vector<std::size_t> followers = count_followers(tasks);
  std::vector<std::size_t> order;
  order.reserve(tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    if (followers[index] == 0) order.push_back(index);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const std::size_t earlier : tasks[order[next]].after) {
      if (--followers[earlier] == 0) order.push_back(earlier);
    }
  }
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    if (followers[index] > 0) order.push_back(index);
  }
  std::ranges::reverse(order);
  return order;
}

// `sum` is that of all weights, which no flow can exceed.
Amount what_is_not_handed_on(std::span<const WeightedTask> tasks, Amount sum) {
  Network network(tasks.size());
  std::vector<std::size_t> followers = count_followers(tasks);
  std::vector<Amount> spare;
  spare.reserve(tasks.size());
  for (const WeightedTask& task : tasks) spare.push_back(task.lingers ? 0 : task.weight);
  Amount lacking = 0;
  for (const std::size_t index : in_topological_order(tasks)) {
    const WeightedTask& task = tasks[index];
    Amount taken = 0;
    for (const std::size_t earlier : task.after) {
      // The last to follow a task takes all that is left, for those that follow in turn.
      const Amount share =
          --followers[earlier] == 0 ? spare[earlier] : std::clamp<Amount>(task.weight - taken, 0, spare[earlier]);
      network.connect(Network::end(earlier), Network::start(index), sum, share);
      spare[earlier] -= share;
      taken += share;
    }
    const Amount used = std::min(taken, task.weight);
    network.connect(Network::start(index), Network::end(index), sum, taken - used);
    network.connect(Network::start(index), network.sink(), task.weight - used);
    spare[index] += taken - used;
    lacking += task.weight - used;
  }
  for (std::size_t index = 0; index < tasks.size(); ++index)
    network.connect(network.source(), Network::end(index), spare[index]);
  return lacking - network.greatest_flow();
}

}  // namespace

Amount heaviest_antichain(std::span<const WeightedTask> tasks) {
  Amount sum = 0;
  Amount heaviest = 0;
  for (const auto& task : tasks) {
    sum = std::min(kMostAmount, sum + task.weight);
    heaviest = std::max(heaviest, task.weight);
  }
  const auto is_free = [](const WeightedTask& task) { return task.after.empty(); };
  if (sum == heaviest || sum == kMostAmount || std::ranges::all_of(tasks, is_free)) return sum;
  return what_is_not_handed_on(tasks, sum);
}

Amount AntichainMemo::heaviest(std::span<const WeightedTask> tasks) {
  constexpr std::size_t kWorthKeeping = 100;
  constexpr std::size_t kMostKept = 256;
  if (tasks.size() < kWorthKeeping) return heaviest_antichain(tasks);
  // Resources whose requests stand in the same proportions share an answer.
  Amount unit = 0;
  for (const WeightedTask& task : tasks) unit = boost::integer::gcd(unit, task.weight);
  if (unit == 0) return 0;
  std::vector<std::size_t> words;
  for (const WeightedTask& task : tasks) {
    const Amount units = task.weight / unit;
    words.insert(words.end(), {static_cast<std::size_t>(units), static_cast<std::size_t>(units >> 64), task.lingers,
                               task.after.size()});
    words.insert(words.end(), task.after.begin(), task.after.end());
  }
  const std::size_t key =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes()});
  const std::scoped_lock lock(mutex_);
  if (const auto found = known_.find(key); found != known_.end())
    return found->second > kMostAmount / unit ? kMostAmount : found->second * unit;
  const Amount answer = heaviest_antichain(tasks);
  if (known_.size() == kMostKept) known_.clear();
  if (answer < kMostAmount) known_.emplace(key, answer / unit);
  return answer;
}

}  // namespace gangway
