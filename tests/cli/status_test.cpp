#include "cli/status.h"

#include <catch2/catch.hpp>

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;
using Reason = Wait::Reason;

TEST_CASE("a wait for quota names the resource that is short") {
  Queues queues;
  queues.local["a/team-a"] = {"q"};
  queues.cluster["q"] = {.nominal = {{"cpu", 9 * kOne}, {"nvidia.com/gpu", 16 * kOne}},
                         .used = {{"nvidia.com/gpu", 12 * kOne}}};
  Wait wait{Reason::kQuota, "gang train", "waiting", "team-a"};
  wait.need = {{"cpu", 8 * kOne}, {"nvidia.com/gpu", 8 * kOne}};
  wait.queue_says = "no flavor fits";
  CHECK(explain(wait, queues, "a") == "needs 8 nvidia.com/gpu; queue team-a has 4 free");

  queues.cluster["q"].used["nvidia.com/gpu"] = 20 * kOne;
  CHECK(explain(wait, queues, "a") == "needs 8 nvidia.com/gpu; queue team-a has none free");
  queues.cluster["q"].used.clear();
  CHECK(explain(wait, queues, "a") == "waiting; Kueue says: no flavor fits");
  CHECK(explain(wait, Queues(), "a") == "waiting");
}

TEST_CASE("gangs with one title each get their own reason") {
  const RunStatus run{.ref = {.name = "sweep"},
                      .state = "Waiting",
                      .waiting = 8,
                      .waits = {{Reason::kQuota, "gang t", "quota", "q", Time(), 5},
                                {Reason::kMembers, "gang t", "members", "q", Time(5s), 3}},
                      .gangs = {{"gang t", "q", 3, 0, 0, 5}, {"gang t", "q", 5, 0, 0, 5}}};
  CHECK(status_as_text({&run, 1}, false, Time(65s), {}) ==
        "NAME       STATE     PODS            QUEUE   WAITED   REASON\n"
        "sweep      Waiting   8 waiting\n"
        "  gang t   Waiting   3 of 5 formed   q       1m       members\n"
        "  gang t   Waiting   5 of 5 formed   q       1m5s     quota\n");
}

TEST_CASE("a name cannot drive the terminal") {
  const RunStatus run{.ref = {.name = "r"}, .state = "Waiting", .gangs = {{"gang \x1b[2J", "q", 1}}};
  CHECK(status_as_text({&run, 1}, true, Time(), {}).find('\x1b') == std::string::npos);
  CHECK(status_as_text({&run, 1}, true, Time(), {true}).find("\x1b[2J") == std::string::npos);
}

TEST_CASE("a run is named as kubectl names it") {
  const RunRef run{.kind = "Workflow", .name = "a"};
  for (const char* name : {"a", "workflow/a", "Workflows/a", "workflow.argoproj.io/a"}) CHECK(is_named(run, name));
  for (const char* name : {"b", "taskrun/a", "workflow/", "/a"}) CHECK(!is_named(run, name));
}

}  // namespace
}  // namespace gangway::cli
