#include <cstdlib>

#include "core/base/text.h"
#include "tests/catch.h"
#include "tests/core/planner/simulation/world.h"

namespace gangway::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int kStormySteps = 1500;
constexpr int kMostSteps = 30'000;

void step(World& world, Gangway& gangway, int lag) {
  world.now += 20ms;
  const int before = world.pods.writes() + world.workloads.writes();
  const int roll = world.dice.below(20);
  if (roll < 2) move_engine(world, std::next(world.scripts.begin(), world.dice.below(world.scripts.size()))->first);
  if (roll >= 2 && roll < 7) move_kueue(world);
  if (roll >= 7 && roll < 10) move_kubelet(world);
  if (roll >= 10 && roll < 19) gangway.move();
  if (roll == 19) collect_garbage(world);
  // Each cache falls behind by itself, so events of different kinds arrive in any order.
  const auto odds = static_cast<std::size_t>(lag);
  if (world.dice.one_in(odds)) world.runs.deliver(1 + odds / 4);
  if (world.dice.one_in(odds)) world.pods.deliver(1 + odds / 2);
  if (world.dice.one_in(odds)) world.workloads.deliver(1 + odds / 2);
  if (world.pods.writes() + world.workloads.writes() != before) check_always(world);
}

void resume_all(World& world) {
  for (auto& [name, run] : world.runs.truth) {
    if (std::exchange(run.ledger.pause, std::nullopt)) world.runs.publish(name);
  }
}

// Returns what is left behind, or waits for ever.
std::string simulate(World& world, bool stormy) {
  Gangway gangway(world);
  world.stormy = stormy;
  const int lag = 1 + world.dice.below(30);
  const auto runs = 2 + static_cast<std::size_t>(world.dice.below(3));
  submit_random_run(world);
  for (int count = 0; count < kStormySteps; ++count) {
    if (world.scripts.size() < runs && world.dice.one_in(30)) submit_random_run(world);
    if (stormy && world.dice.one_in(60)) disturb(world);
    if (world.dice.one_in(300)) gangway.restart();
    step(world, gangway, lag);
  }
  world.stormy = false;
  for (int count = 0; count < kMostSteps; ++count) {
    step(world, gangway, lag);
    if (count % 100 != 0) continue;
    resume_all(world);
    if (find_leak(world).empty() && gangway.is_idle()) return "";
  }
  return find_leak(world).empty() ? "the planner never comes to rest" : find_leak(world);
}

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return static_cast<std::uint32_t>(parse_integer(text != nullptr ? text : "").value_or(otherwise));
}

// FIRST_SEED and SEEDS in the environment repeat one case, or run more.
TEST_CASE("random runs keep the promises after every action, and all end") {
  const std::uint32_t first = setting("FIRST_SEED", 1);
  const std::uint32_t count = setting("SEEDS", 300);
  std::map<std::string, int> seen;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    World world(seed);
    std::string outcome;
    try {
      outcome = simulate(world, seed % 4 != 0);
    } catch (const Violation& violation) {
      outcome = violation.what();
    }
    if (!outcome.empty()) FAIL_CHECK(outcome);
    for (const auto& [what, times] : world.seen) seen[what] += times;
  }
  if (count < 300) return;
  for (const char* what :
       {"gang", "step", "enqueued at admission", "Preempted", "Deactivated", "MemberFailed", "CannotStart", "Paused",
        "Waiting", "ReservationTooSmall", "Requeued", "MemberDisrupted", "skipped", "reclaim", "move"}) {
    CAPTURE(what);
    CHECK(seen[what] > 0);
  }
}

}  // namespace
}  // namespace gangway::simulation
