// Seeded mixes of runs, through a simulated cluster.

#include <random>

#include "hack/simulator/world.h"
#include "tests/catch.h"

namespace gangway::simulator {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestTask = 20s;

Setup draw_setup(unsigned seed, const LineTerms& terms, bool with_priorities) {
  std::mt19937 chance(seed);
  const auto up_to = [&](unsigned most) { return 1 + static_cast<int>(chance() % most); };
  Setup setup{{{"cpu", 8 * kOne}, {"memory", 8 * kOne}}, terms};
  for (int run = 0; run < 12; ++run) {
    Job& job = setup.jobs.emplace_back(Job{up_to(60) * 1s, with_priorities ? up_to(3) : 0});
    for (int task = 0, tasks = up_to(12); task < tasks; ++task) {
      const bool is_gang = up_to(10) == 1;
      Task& made =
          job.tasks.emplace_back(Task{.template_name = std::to_string(run * 100 + task),
                                      .takes = kLongestTask / up_to(10),
                                      .requests = {{"cpu", up_to(is_gang ? 8 : 3) * kOne}, {"memory", up_to(3) * kOne}},
                                      .is_gang = is_gang});
      // Some declare nothing, and some overrun what they declare.
      if (up_to(3) > 1) made.declared = made.takes * up_to(3) / 2;
      if (task > 0 && up_to(3) == 1) made.after.push_back(chance() % static_cast<unsigned>(task));
    }
  }
  return setup;
}

Order any_order() { return GENERATE(Order::kStep, Order::kFair, Order::kOldest, Order::kShortest); }

TEST_CASE("every run finishes, whatever the order, the limit and the priorities") {
  const LineTerms terms{any_order(), GENERATE(std::optional<Duration>(), 1s, 30s)};
  for (unsigned seed = 1; seed <= 50; ++seed) {
    INFO("seed " << seed << ", " << order_name(terms.order));
    Setup setup = draw_setup(seed, terms, true);
    setup.forecasts = seed <= 5;
    REQUIRE(std::ranges::count(simulate(setup).took, std::optional<Duration>()) == 0);
  }
}

TEST_CASE("without a starvation limit, quota never idles while something fits") {
  const LineTerms terms{any_order()};
  for (unsigned seed = 1; seed <= 100; ++seed) {
    INFO("seed " << seed << ", " << order_name(terms.order));
    const Result result = simulate(draw_setup(seed, terms, seed % 2 == 0));
    // The simulated engine takes a second to make a pod again that was taken back.
    REQUIRE(result.idle <= result.recalls * 1s);
    REQUIRE((result.recalls == 0 || seed % 2 == 0));
  }
}

TEST_CASE("a gang as wide as the quota waits for the limit and two steps, and without a limit for longer") {
  constexpr Duration kLimit = 15s;
  const Order order = any_order();
  const auto wait_of_gang = [&](unsigned seed, std::optional<Duration> limit) {
    Setup setup = draw_setup(seed, {order, limit}, false);
    for (Job& job : setup.jobs) {
      for (Task& task : job.tasks) {
        task.is_gang = false;
        if (task.declared) task.declared = task.takes;
      }
    }
    setup.jobs.push_back({40s, 0, {{"gang", 1s, std::nullopt, setup.quota, true}}});
    const auto starts = simulate(setup).starts;
    const auto start = std::ranges::find(starts, setup.jobs.size() - 1, &Start::job);
    return start->at - start->ready;
  };
  // The simulated line looks at the clock every two seconds.
  constexpr Duration kBound = kLimit + kLongestTask + 2s;
  int starved = 0;
  for (unsigned seed = 1; seed <= 100; ++seed) {
    INFO("seed " << seed << ", " << order_name(order));
    // A wide step that starved before it goes first.
    REQUIRE(wait_of_gang(seed, kLimit).count() <= (kBound + kLongestTask).count());
    starved += wait_of_gang(seed, std::nullopt) > kBound ? 1 : 0;
  }
  CHECK(starved > 50);
}

}  // namespace
}  // namespace gangway::simulator
