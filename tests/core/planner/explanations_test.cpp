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

TEST_CASE("steps that wait for quota on their own say why one after another") {
  Scenario s({.loops = 3});
  s.queues.cluster["all"].used = {{"cpu", 8 * kOne}};
  std::vector<PodBuilder> pods;
  for (int step = 0; step < 3; ++step) {
    s.node(0, step).name += std::to_string(step);
    s.workload_of(pods.emplace_back(s.pod(0, step).enqueued()));
    pods.back()->created += step * 1s;
  }
  const std::string full = "needs 1 cpu; queue default has none free";
  const std::string outdated = "needs 1 cpu; queue default has 500m free";
  const auto has_said = [&](std::size_t step, const std::string& message, Duration at) {
    pods[step]->explanation = std::make_shared<const Explanation>(Explanation{message, Scenario::kCreated + at});
  };

  SECTION("the newest first, of those that have waited long enough") {
    CHECK(said_after(s, 4s) == Said{{"work-0", full}});
    CHECK(said_after(s, 1h) == Said{{"work2-0", full}});
  }
  SECTION("the next four seconds later") {
    has_said(2, full, 10s);
    CHECK(said_after(s, 13s).empty());
    CHECK(said_after(s, 14s) == Said{{"work1-0", full}});
  }
  SECTION("and then the oldest figures are written again") {
    has_said(1, outdated, 10s);
    has_said(2, outdated, 14s);
    CHECK(said_after(s, 1h) == Said{{"work-0", full}});
    has_said(0, full, 18s);
    CHECK(said_after(s, 1h) == Said{{"work1-0", full}});
  }
  SECTION("but reasons that no longer hold all go at once") {
    has_said(0, full, 20s);
    has_said(1, "queue default is stopped", 10s);
    has_said(2, "queue default is stopped", 10s);
    CHECK(said_after(s, 21s) == Said{{"work1-0", full}, {"work2-0", full}});
  }
}

TEST_CASE("loops that wait for quota do not wait for each other to say why") {
  Scenario s({.width = 2, .loops = 2});
  for (int loop = 0; loop < 2; ++loop) {
    for (int index = 0; index < 2; ++index) {
      s.node(index, loop).name += std::to_string(loop);
      s.workload_of(s.pod(index, loop).enqueued());
    }
    s.run[s.node(0, loop).parent].name += std::to_string(loop);
  }
  CHECK(said_after(s, 4s).size() == 2);
}

}  // namespace
}  // namespace gangway::testing
