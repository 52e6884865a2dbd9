#include "tests/core/planner/scenario.h"

#include "tests/catch.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;
using Said = std::map<std::string, std::string>;

Said said_after(Scenario& s, Duration wait) {
  Said said;
  for (const Action& action : plan(s.snapshot(), Scenario::kCreated + wait).actions) {
    if (const auto* explain = std::get_if<action::Explain>(&action)) said.emplace(explain->pod.name, explain->message);
  }
  return said;
}

TEST_CASE("one pod of a loop says why it waits") {
  Scenario s({.width = 3});
  s.queues.cluster["all"].used = {{"cpu", 8 * kOne}};
  std::vector<PodBuilder> pods;
  for (int index = 0; index < 3; ++index) s.workload_of(pods.emplace_back(s.pod(index).enqueued()));
  const std::string full = "needs 1 cpu; queue default has none free";
  const auto has_said = [&](const std::string& message, Duration at) {
    pods[0]->explanation = std::make_shared<const Explanation>(Explanation{message, Scenario::kCreated + at});
  };

  SECTION("the last, and not for a short wait") {
    CHECK(said_after(s, 3s).empty());
    CHECK(said_after(s, 4s) == Said{{"work-2", full}});
  }
  SECTION("or the one that does already") {
    has_said(full, 4s);
    CHECK(said_after(s, 1h).empty());
  }
  SECTION("with new figures less often the longer it has waited") {
    has_said("needs 1 cpu; queue default has 500m free", 20min);
    CHECK(said_after(s, 21min).empty());
    CHECK(said_after(s, 27min) == Said{{"work-0", full}});
  }
  SECTION("with a new reason soon") {
    has_said("queue default is stopped", 20min);
    CHECK(said_after(s, 20min + 4s) == Said{{"work-0", full}});
  }
  SECTION("until it is ungated") {
    has_said(full, 4s);
    pods[0].running();
    CHECK(said_after(s, 5s) == Said{{"work-0", ""}, {"work-2", full}});
  }
}

TEST_CASE("steps that wait for quota on their own say why one after another, from the newest") {
  Scenario s({.loops = 3});
  s.queues.cluster["all"].used = {{"cpu", 8 * kOne}};
  std::vector<std::string> names;
  for (int step = 0; step < 3; ++step) {
    s.node(0, step).name += std::to_string(step);
    PodBuilder pod = s.pod(0, step).enqueued();
    pod->created += step * 1s;
    s.workload_of(pod);
    names.push_back(pod->name);
  }
  const auto [wait, how_many] = GENERATE(table<Duration, std::size_t>({{5s, 0}, {6s, 1}, {9s, 2}, {11s, 2}, {12s, 3}}));
  Said expected;
  for (std::size_t said = 0; said < how_many; ++said)
    expected[names[2 - said]] = "needs 1 cpu; queue default has none free";
  CHECK(said_after(s, wait) == expected);
}

}  // namespace
}  // namespace gangway::testing
