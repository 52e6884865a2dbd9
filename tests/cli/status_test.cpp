#include "cli/status.h"

#include <catch2/catch.hpp>

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

TEST_CASE("gangs with one title each get their own reason") {
  const RunStatus run{.ref = {.name = "sweep"},
                      .state = "Waiting",
                      .waiting = 8,
                      .waits = {{{wait::ForQuota(), "gang t", "q", Time(), 5}, "quota"},
                                {{wait::ForMembers(), "gang t", "q", Time(5s), 3}, "members"}},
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
