#include "planner/plan.h"

#include <catch2/catch.hpp>

namespace gangway {
namespace {

std::vector<Action> actions_for_a_paused_run(Mode mode, bool ended) {
  const Config config;
  const Namespace ns{.mode = mode};
  const Queues queues;
  Run run;
  run.ended = ended;
  run.ledger.pause = Pause{"for a test", Time()};
  run.seal();
  return plan({.site = {config, ns}, .queues = queues, .run = &run}, Time()).actions;
}

TEST_CASE("a pause alone holds no run in a namespace that has not opted in") {
  CHECK(actions_for_a_paused_run(GENERATE(Mode::kOff, Mode::kObserve), false).empty());
}

TEST_CASE("an ended run loses its pause, though its pods and Workloads are gone") {
  const auto actions = actions_for_a_paused_run(Mode::kOn, true);
  REQUIRE(actions.size() == 1);
  CHECK(std::get<action::WriteRun>(actions.front()).ledger == Ledger());
}

}  // namespace
}  // namespace gangway
