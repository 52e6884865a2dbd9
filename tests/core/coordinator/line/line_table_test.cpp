#include "core/coordinator/line/line_table.h"

#include "tests/catch.h"
#include "tests/core/coordinator/line/queue.h"

namespace gangway::line {
namespace {

TEST_CASE("more steps stand by beside a Job that waits, but not within the second in which it came") {
  using namespace std::chrono_literals;
  Queues queues;
  queues.local["team/main"] = {"main"};
  queues.cluster["main"] = {.groups = {{{{"f", {{"cpu", 3 * kOne}}}}}}, .by_flavor = cpus(3)};
  Usage usage;
  usage.put("team/holder", Admission{.cluster_queue = "main", .amounts = cpus(3)});
  Batch steps{.kind = {.local_queue = "team/main", .need = {{{cpus(1)}}}}};
  for (const char* id : {"e", "d", "c", "b", "a"}) steps.held.push_back({id, kNow});
  LineTable table(queues, usage);
  table.record("team/run", {.standings = {{"main", Standing{.batches = {steps}}}}}, kNow);
  const auto enqueued_after = [&](Duration passed) {
    table.note_time();
    table.advance(kNow + passed);
    return table.turns_of("team/run").go.size();
  };

  CHECK(enqueued_after(0s) == 1);
  const Rival job{.local_queue = "team/main", .foreign = true};
  usage.put_rival("team/admitted-at-once", job);
  CHECK(enqueued_after(5s) == 1);
  usage.put_rival("team/admitted-at-once", std::nullopt);
  CHECK(enqueued_after(6s) == 1);
  usage.put_rival("team/job", job);
  CHECK(enqueued_after(10s) == 1);
  CHECK(enqueued_after(10s + 999ms) == 1);
  CHECK(enqueued_after(11s) == 3);
}

}  // namespace
}  // namespace gangway::line
