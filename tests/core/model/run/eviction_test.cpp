#include "core/model/run/eviction.h"

#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("Kueue's one reason for pods that are not Ready is two causes") {
  const auto [cause, all_started, name] = GENERATE(table<Cause, bool, std::string>({
      {Cause::kNotStarted, false, "NotStarted"},
      {Cause::kNotStarted, true, "NotReady"},
      {Cause::kPreempted, true, "Preempted"},
  }));
  const Eviction eviction = given_start({cause, "why"}, all_started);
  CHECK(cause_name(eviction.cause) == name);
  CHECK(stop_for(eviction, {}).runs_again);
}

TEST_CASE("how often a step runs again") {
  const auto [cause, most, all, losses, runs_again] = GENERATE(table<Cause, std::optional<int>, int, int, bool>({
      {Cause::kPreempted, std::nullopt, 1000, 5, true},
      {Cause::kPaused, std::nullopt, 1000, 5, true},
      {Cause::kDeactivated, std::nullopt, 1000, 5, true},
      {Cause::kNodeLost, std::nullopt, 1000, 4, true},
      {Cause::kNodeLost, std::nullopt, 5, 5, false},
      {Cause::kNotStarted, std::nullopt, 5, 5, false},
      {Cause::kNodeLost, 20, 19, 19, true},
      {Cause::kPreempted, 2, 2, 0, false},
      {Cause::kTimeLimit, std::nullopt, 0, 0, false},
  }));
  const Policy policy{.max_requeues = most};
  const Stop stop = within_limit(stop_for({cause, "why"}, policy), policy, {all, losses});
  CHECK(stop.runs_again == runs_again);
  const bool is_over_limit = !runs_again && cause != Cause::kTimeLimit;
  CHECK((stop.message.find("gangway.dev/max-requeues") != std::string::npos) == is_over_limit);
}

TEST_CASE("a stop that an earlier release has stored as a message is read whole, whatever its detail quotes") {
  for (std::size_t index = 0; index < kCauseCount; ++index) {
    const Stop stop = stop_for({static_cast<Cause>(index), "Ran out of time: of another"}, {});
    CHECK(read_stop(stored_message(stop), "", false) == stop);
  }
  CHECK(read_stop("Drained from its node: a (gangway: queue again)", "", false) ==
        Stop{Cause::kDrained, "Drained from its node: a", true});
}

TEST_CASE("a stop that is stored as data does not depend on its message") {
  CHECK(read_stop("Deleted: (gangway: queue again)", "Drained", false) == Stop{Cause::kDrained, "Deleted:", false});
}

}  // namespace
}  // namespace gangway
