#include <cstdlib>
#include <set>

#include "core/base/text.h"
#include "tests/catch.h"
#include "tests/core/planner/simulation/trial.h"

namespace gangway::simulation {
namespace {

// The seeds that find a fault which is known and not yet mended. Each must fail, and no other may.
struct KnownFault {
  std::string_view what;
  std::string_view failure_starts;
  std::set<std::uint32_t> seeds;
};
const std::vector<KnownFault> kKnownFaults{
    {"a starvation limit keeps room for what cannot start", kEndlessWait, {76, 142, 160, 298}},
    {"runs wait for each other in a circle", kEndlessWait, {12, 162, 188, 189, 258, 261, 278}},
};

std::string_view expected_failure(std::uint32_t seed) {
  for (const KnownFault& fault : kKnownFaults) {
    if (fault.seeds.contains(seed)) return fault.failure_starts;
  }
  return "";
}

std::uint32_t setting(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return static_cast<std::uint32_t>(parse_integer(text != nullptr ? text : "").value_or(otherwise));
}

// FIRST_SEED and SEEDS in the environment run other cases. A single case is shrunk if it fails.
// With SHOW_KNOWN=1, the known faults count as failures.
TEST_CASE("random runs keep the promises after every action, and all end") {
  const std::uint32_t first = setting("FIRST_SEED", 1);
  const std::uint32_t count = setting("SEEDS", 300);
  std::map<std::string, int> seen;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    const Outcome outcome = simulate({seed});
    const std::string_view expected = setting("SHOW_KNOWN", 0) == 0 ? expected_failure(seed) : "";
    if (outcome.failure.empty() && !expected.empty()) FAIL_CHECK("this seed passes now, so take it off the list");
    // Shrinking takes seconds, so it is for one seed at a time.
    if (!outcome.failure.empty() && (expected.empty() || !outcome.failure.starts_with(expected)))
      FAIL_CHECK((count == 1 ? shrink({seed}) : outcome.failure));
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
                           "daemon shut down",
                           "child run"}) {
    CAPTURE(what);
    CHECK(seen[what] > 0);
  }
}

}  // namespace
}  // namespace gangway::simulation
