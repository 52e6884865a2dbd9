#include <cstdlib>

#include "core/base/text.h"
#include "tests/catch.h"
#include "tests/core/planner/simulation/trial.h"

namespace gangway::simulation {
namespace {

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return static_cast<std::uint32_t>(parse_integer(text != nullptr ? text : "").value_or(otherwise));
}

// FIRST_SEED and SEEDS in the environment run other cases. A single case is shrunk if it fails.
TEST_CASE("random runs keep the promises after every action, and all end") {
  const std::uint32_t first = setting("FIRST_SEED", 1);
  const std::uint32_t count = setting("SEEDS", 300);
  std::map<std::string, int> seen;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    const Outcome outcome = simulate({seed});
    // Shrinking takes seconds, so it is for one seed at a time.
    if (!outcome.failure.empty())
      FAIL_CHECK((count == 1 ? outcome.failure + "\n\nShrunk:\n" + shrink({seed}) : outcome.failure));
    for (const auto& [what, times] : outcome.seen) seen[what] += times;
  }
  if (count < 300) return;
  for (const char* what : {"gang",
                           "step",
                           "enqueued at admission",
                           "Preempted",
                           "Deactivated",
                           "MemberFailed",
                           "CannotStart",
                           "Paused",
                           "Waiting",
                           "ReservationTooSmall",
                           "Requeued",
                           "MemberDisrupted",
                           "skipped",
                           "reclaim",
                           "move",
                           "Lease written",
                           "Cancelled",
                           "Replaced",
                           "Skipped",
                           "mutex awaited",
                           "GaveWay",
                           "made way",
                           "circle failed",
                           "daemon shut down",
                           "child run",
                           "seat",
                           "seat reused"}) {
    CAPTURE(what);
    CHECK(seen[what] > 0);
  }
}

}  // namespace
}  // namespace gangway::simulation
