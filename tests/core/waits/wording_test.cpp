#include "core/waits/wording.h"

#include "core/waits/annotation.h"
#include "tests/catch.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a wait for quota names the resource that is short") {
  Queues queues;
  queues.local["a/team-a"] = {"q"};
  queues.cluster["q"] = {.nominal = {{"cpu", 9 * kOne}, {"nvidia.com/gpu", 16 * kOne}},
                         .used = {{"nvidia.com/gpu", 12 * kOne}}};
  queues.cluster["q"].most = queues.cluster["q"].nominal;
  Wait wait{wait::ForQuota{.kueue_says = "no flavor fits"}, "gang train", "team-a"};
  wait.need = {{"cpu", 8 * kOne}, {"nvidia.com/gpu", 8 * kOne}};
  CHECK(explain(wait, queues, "a") == "needs 8 nvidia.com/gpu; queue team-a has 4 free");

  queues.cluster["q"].used["nvidia.com/gpu"] = 20 * kOne;
  CHECK(explain(wait, queues, "a") == "needs 8 nvidia.com/gpu; queue team-a has none free");
  queues.cluster["q"].used.clear();
  CHECK(explain(wait, queues, "a") == describe(wait) + "; Kueue says: no flavor fits");
  CHECK(explain(wait, Queues(), "a") == "waiting for 8 cpu, 8 nvidia.com/gpu in queue team-a");
}

TEST_CASE("waits that read the same are merged, and the one that explains most comes first") {
  const auto merged = merge_waits({{wait::ForQuota{.kueue_says = "this"}, "step a", "q", Time(9s), 1},
                                   {wait::ForQuota{.kueue_says = "that"}, "step a", "q", Time(2s), 2},
                                   {wait::Paused{"why"}, "the run", "", Time(5s)}});
  REQUIRE(merged.size() == 2);
  CHECK(reason_of(merged[0]) == Reason::kPaused);
  CHECK(std::pair(merged[1].since, merged[1].pods) == std::pair(Time(2s), 3));
}

TEST_CASE("a wait is written once it has lasted, and is new only once") {
  const std::vector<Wait> waits{{wait::ForTurn(), "step a", "q", Time(10s)}};
  const std::string line = "step a: another part of the run is using the same slot";
  const auto young = write_waiting(waits, "", Time(11s));
  CHECK(young.text.empty());
  CHECK(young.due == Time(13s));
  CHECK(write_waiting(waits, "", Time(13s)).added.at(0).text == line);
  const auto known = write_waiting(waits, line, Time(11s));
  CHECK(known.text == line);
  CHECK(known.added.empty());
}

TEST_CASE("of more waits than there are lines, those are written that will have to change least") {
  std::vector<Wait> waits;
  for (const char step : std::string_view("abcde"))
    waits.push_back({wait::ForTurn(), {step}, "q", Time(std::ssize(waits) * 1s)});
  const auto lines_of = [](std::string_view steps) {
    std::string text;
    for (const char step : steps)
      text.append(text.empty() ? "" : "\n").append(1, step).append(": another part of the run is using the same slot");
    return text;
  };
  CHECK(write_waiting(waits, "", Time(1h)).text == lines_of("cde"));
  CHECK(write_waiting(waits, "", Time(6s)).text == lines_of("bcd"));
  CHECK(write_waiting(waits, lines_of("abc"), Time(1h)).added.empty());
  CHECK(write_waiting(waits, lines_of("abz"), Time(1h)).text == lines_of("abe"));

  waits.push_back({wait::Paused(), "the run"});
  CHECK(write_waiting(merge_waits(waits), lines_of("abc"), Time(1h)).added.at(0).reason == Reason::kPaused);
}

Run saying(const Wait& wait) {
  const auto written = write_waiting(std::vector{wait}, "", Time(1h));
  Run run;
  run.waiting = written.text;
  run.waits = written.data;
  return run;
}

TEST_CASE("a caller who cannot see the queue takes the loop's word for it") {
  const std::vector<Wait> own{{wait::QueueCannotAdmit{{.queue = "q", .detail = "ns"}}, "gang a: b", "q", Time(1s), 3}};
  const Why why = GENERATE(values<Why>({wait::ForQuota(), wait::ForQuota{.is_slot = true, .held_back = true},
                                        wait::QueueCannotAdmit{{QueueFault::Kind::kStopped, "a.b-c"}},
                                        wait::ForKey{"deploy"}, wait::ForVictims()}));
  const Wait loops{why, "gang a: b", "a.b-c"};
  const Wait read = read_waiting(saying(loops), own).at(0);
  CHECK(describe(read) == describe(loops));
  CHECK(reason_of(read) == reason_of(loops));
  CHECK(read.queue == "a.b-c");
  CHECK(read.pods == 3);
}

TEST_CASE("the words of a release that wrote no data are shown as they are") {
  Run run = saying({wait::Paused(), "the run"});
  run.waiting = "gang a: waiting for 3 cpu in queue q";
  if (GENERATE(false, true)) run.waits = "";
  const Wait read = read_waiting(run, {}).at(0);
  CHECK(read.subject == "gang a");
  CHECK(describe(read) == "waiting for 3 cpu in queue q");
  CHECK(reason_of(read) == Reason::kQuota);
}

}  // namespace
}  // namespace gangway
