#include "model/antichain.h"

#include <catch2/catch.hpp>

#include <random>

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

}  // namespace
}  // namespace gangway
