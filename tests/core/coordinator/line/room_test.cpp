#include "core/coordinator/line/room.h"

#include <functional>

#include "tests/catch.h"
#include "tests/core/coordinator/line/queue.h"

namespace gangway::line {
namespace {

TEST_CASE("a need takes the first flavor that has room for each of its parts") {
  const Resources spot{{"spot/cpu", 2 * kOne}};
  const Resources usual{{"usual/cpu", 2 * kOne}};
  const Need need{{{spot, usual}, {spot, usual}}};
  CHECK(need.fit({{"spot/cpu", 4 * kOne}}) == Resources{{"spot/cpu", 4 * kOne}});
  CHECK(need.fit({{"spot/cpu", 3 * kOne}, {"usual/cpu", 2 * kOne}}) == Resources{*spot.begin(), *usual.begin()});
  CHECK(need.fit({{"spot/cpu", 3 * kOne}, {"usual/cpu", kOne}}) == std::nullopt);
}

TEST_CASE("the room in a queue of 8 CPUs that holds 3, beside one of 8") {
  struct Sharing {
    std::string name;
    std::string cohort;
    int most = 100;
    int other_holds = 0;
    int other_keeps = 0;
    Reclaims reclaims = Reclaims::kNever;
    int free = 0;
  };
  const auto each = GENERATE(values<Sharing>({
      {.name = "alone", .most = 8, .free = 5},
      {.name = "with all that it can borrow", .cohort = "c", .other_holds = 2, .free = 11},
      {.name = "without what is not lent", .cohort = "c", .other_holds = 2, .other_keeps = 6, .free = 7},
      {.name = "up to its borrowing limit", .cohort = "c", .most = 10, .free = 7},
      {.name = "without what it has lent", .cohort = "c", .other_holds = 12, .free = 1},
      {.name = "with what it takes back", .cohort = "c", .other_holds = 12, .reclaims = Reclaims::kAny, .free = 5},
  }));
  INFO(each.name);
  Queues queues;
  queues.cluster["ours"] = {.groups = {{{{"f", {{"cpu", each.most * kOne}}}}}},
                            .cohort = each.cohort,
                            .by_flavor = cpus(8),
                            .reclaims = each.reclaims};
  queues.cluster["other"] = {.cohort = each.cohort, .by_flavor = cpus(8), .never_lent = cpus(each.other_keeps)};
  Usage usage;
  usage.put("a", Admission{"ours", 0, cpus(3)});
  if (each.other_holds > 0) usage.put("b", Admission{"other", 0, cpus(each.other_holds)});
  CHECK(room_in(queues, usage, "ours").free == cpus(each.free));
}

TEST_CASE("a queue of 8 CPUs that may hold 10 leaves its lenders what the cohort has free, once it borrows") {
  const auto [holds, other_holds, left] = GENERATE(table<int, int, Resources>({
      {8, 8, {}},
      {10, 0, cpus(6)},
      {10, 6, cpus(0)},
  }));
  CAPTURE(holds, other_holds);
  Queues queues;
  queues.cluster["ours"] = {.groups = {{{{"f", {{"cpu", 10 * kOne}}}}}}, .cohort = "c", .by_flavor = cpus(8)};
  queues.cluster["other"] = {.cohort = "c", .by_flavor = cpus(8)};
  Usage usage;
  usage.put("a", Admission{"ours", 0, cpus(holds)});
  if (other_holds > 0) usage.put("b", Admission{"other", 0, cpus(other_holds)});
  CHECK(room_in(queues, usage, "ours").left_for_lenders == left);
}

TEST_CASE("a queue's room counts the Workloads that wait in it and are not Gangway's") {
  Queues queues;
  for (const std::string name : {"ours", "other"}) {
    queues.local["team/" + name] = {name};
    queues.cluster[name];
  }
  Usage usage;
  for (const char* job : {"team/one", "team/two"})
    usage.put_rival(job, Rival{.local_queue = "team/ours", .foreign = true});
  usage.put_rival("team/step", Rival{.local_queue = "team/ours"});
  usage.put_rival("team/elsewhere", Rival{.local_queue = "team/other", .foreign = true});
  usage.put_rival("team/lost", Rival{.local_queue = "team/missing", .foreign = true});
  CHECK(room_in(queues, usage, "ours").foreign_pending == 2);
}

}  // namespace
}  // namespace gangway::line
