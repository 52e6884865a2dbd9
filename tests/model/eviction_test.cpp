#include "model/eviction.h"

#include <catch2/catch.hpp>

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

}  // namespace
}  // namespace gangway
