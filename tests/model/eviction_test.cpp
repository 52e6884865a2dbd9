#include "model/eviction.h"

#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("a step that had started is not queued again when Kueue finds it not Ready") {
  const auto [cause, all_started, name, runs_again] = GENERATE(table<Cause, bool, std::string, bool>({
      {Cause::kNotStarted, false, "NotStarted", true},
      {Cause::kNotStarted, true, "NotReady", false},
      {Cause::kPreempted, true, "Preempted", true},
  }));
  const Eviction eviction = given_start({cause, "why"}, all_started);
  CHECK(cause_name(eviction.cause) == name);
  CHECK(stop_message(eviction, {.on_eviction = OnEviction::kRetry}).ends_with(kQueueAgain) == runs_again);
}

TEST_CASE("a message gives its cause back, whatever its detail quotes") {
  for (std::size_t index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    const std::string message =
        stop_message({cause, "Ran out of time: of another"}, {.on_eviction = OnEviction::kRetry});
    CHECK(read_cause(message) == cause);
    CHECK(read_cause(out_of_requeues_message(message, 3)) == cause);
    CHECK_FALSE(asks_to_run_again(out_of_requeues_message(message, 3)));
  }
}

}  // namespace
}  // namespace gangway
