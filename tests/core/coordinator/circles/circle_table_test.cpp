#include "core/coordinator/circles/circle_table.h"

#include <numeric>

#include "tests/catch.h"

namespace gangway::circles {
namespace {

using namespace std::chrono_literals;

Held lock(const std::string& name, bool is_unused = false) { return {name, name, Permits{name}, {}, is_unused}; }
Held cpus(int count, bool is_unused = false) {
  return {"cpus", "cpus", Admission{"main", 0, {{"f/cpu", count * kOne}}}, {}, is_unused, "a Workload"};
}
Awaited for_lock(const std::string& name, int limit = 1) { return {name, name, Permits{name, 1, limit}}; }
Awaited for_cpus(int count, int priority = 0) {
  return {"cpus", "cpus", QuotaNeed{"main", priority, {{{{{"f/cpu", count * kOne}}}}}}, true};
}

// One ClusterQueue of 4 CPUs. Each run is younger than those before it.
class Cluster {
 public:
  Cluster() {
    const Resources quota{{"cpu", 4 * kOne}};
    queues.cluster["main"] = {.groups = {{{{"f", quota}}}}, .by_flavor = {{"f/cpu", 4 * kOne}}, .preempts_lower = true};
  }

  // All that it holds, it holds until all of its waits have ended.
  void stall(const std::string& name, std::vector<Held> held, std::vector<Awaited> awaited) {
    for (Held& each : held) {
      each.until.resize(awaited.size());
      std::iota(each.until.begin(), each.until.end(), 0);
    }
    const Time submitted = submitted_.try_emplace(name, Time(Duration(submitted_.size()))).first->second;
    table.record(name, {name, submitted, 0, std::move(held), std::move(awaited)}, true);
  }

  // What the runs are told to do once that much more time has passed.
  std::string after(Duration duration) {
    const auto is_due = [&](const RunKey& run) { return run == due; };
    table.advance(now_, is_due);
    table.advance(now_ += duration, is_due);
    std::string said;
    for (const auto& [run, submitted] : submitted_) {
      for (const WayOut& way : table.findings_of(run).ways_out) {
        constexpr std::array kVerbs{" gives back ", " fails its pods for ", " ends for "};
        said += (said.empty() ? "" : ", ") + run + kVerbs.at(static_cast<std::size_t>(way.kind)) + way.id;
      }
    }
    return said;
  }

  Queues queues;
  Usage usage;
  CircleTable table{queues, usage};
  RunKey due;

 private:
  Instant now_;
  std::map<std::string, Time> submitted_;
};

TEST_CASE("a circle is broken at its cheapest edge") {
  struct Stalled {
    std::vector<Held> held;
    std::vector<Awaited> awaited;
  };
  struct Circle {
    std::string name;
    std::vector<Stalled> runs;
    std::string expected;
  };
  const std::vector<Circle> cases{
      {"a chain is none", {{{lock("x")}, {for_lock("y")}}, {{lock("y")}, {for_cpus(1)}}}, ""},
      {"nor is a lock with a permit to spare", {{{lock("x")}, {for_lock("y", 2)}}, {{lock("y")}, {for_lock("x")}}}, ""},
      {"nor quota that is enough", {{{cpus(3)}, {for_lock("x")}}, {{lock("x")}, {for_cpus(1)}}}, ""},
      {"nor quota that can be preempted", {{{cpus(4)}, {for_lock("x")}}, {{lock("x")}, {for_cpus(1, 10)}}}, ""},
      {"nor a wait for more than there is", {{{cpus(1)}, {for_lock("x")}}, {{lock("x")}, {for_cpus(5)}}}, ""},
      {"what is unused goes, even the older run's",
       {{{cpus(4, true)}, {for_lock("x")}}, {{lock("x")}, {for_cpus(1)}}},
       "a gives back cpus"},
      {"of two unused things, the younger run's",
       {{{lock("x", true)}, {for_lock("y")}}, {{lock("y", true)}, {for_lock("x")}}},
       "b gives back y"},
      {"as many as it takes, and no more",
       {{{cpus(2, true)}, {for_lock("x")}},
        {{cpus(1, true)}, {for_lock("x")}},
        {{cpus(1, true)}, {for_lock("x")}},
        {{lock("x")}, {for_cpus(2)}}},
       "b gives back cpus, c gives back cpus"},
      {"none, if that would not be enough",
       {{{cpus(1, true)}, {for_lock("x")}}, {{cpus(3)}, {for_lock("x")}}, {{lock("x")}, {for_cpus(2)}}},
       "c fails its pods for cpus"},
      {"a run with no pod that waits is ended",
       {{{lock("x")}, {for_cpus(1)}}, {{cpus(4)}, {for_lock("x")}}},
       "b ends for x"},
      {"a run can be a circle by itself", {{{cpus(1)}, {for_cpus(4)}}}, "a fails its pods for cpus"},
      {"a younger run that only waits behind one is spared",
       {{{cpus(1)}, {for_cpus(4)}}, {{lock("x")}, {for_cpus(4)}}},
       "a fails its pods for cpus"},
      {"two circles are broken at once",
       {{{lock("x")}, {for_lock("x")}}, {{lock("y")}, {for_lock("y")}}},
       "a ends for x, b ends for y"},
  };
  for (const Circle& each : cases) {
    INFO(each.name);
    Cluster cluster;
    char name = 'a';
    for (const auto& [held, awaited] : each.runs) cluster.stall({name++}, held, awaited);
    CHECK(cluster.after(2s).empty());
    CHECK(cluster.after(8s) == each.expected);
  }
}

TEST_CASE("the life of a way out") {
  Cluster cluster;
  const auto close = [&] {
    cluster.stall("a", {cpus(4)}, {for_lock("x")});
    cluster.stall("b", {lock("x", true)}, {for_cpus(1)});
  };
  close();
  SECTION("none is taken while a report in the circle may be old") {
    cluster.due = "a";
    CHECK(cluster.after(1min).empty());
  }
  SECTION("it names the circle, and holds until the other side has what it waited for") {
    REQUIRE(cluster.after(3s) == "b gives back x");
    CHECK(cluster.table.findings_of("b").ways_out.front().circle ==
          "run a holds cpus and waits for x; run b holds x and waits for cpus");
    CHECK(cluster.table.standstill().rescued == std::set<RunKey>{"a"});
    cluster.stall("b", {}, {});
    CHECK(cluster.after(5s) == "b gives back x");
    cluster.stall("a", {}, {});
    CHECK(cluster.after(1s).empty());
  }
  SECTION("a circle that keeps coming back ends in a failure") {
    for (int round = 0; round < 3; ++round, close()) {
      REQUIRE(cluster.after(10s) == "b gives back x");
      cluster.stall("a", {}, {});
      REQUIRE(cluster.after(1s).empty());
    }
    CHECK(cluster.after(10s) == "b fails its pods for cpus");
  }
}

TEST_CASE("the line is told what will not end by itself, and whom stalled quota waits for") {
  Cluster cluster;
  cluster.stall("a", {cpus(1)}, {for_lock("x")});
  cluster.stall("b", {lock("x")}, {for_cpus(1)});
  cluster.stall("c", {lock("y")}, {for_cpus(1)});
  cluster.after(1s);
  const line::Standstill& found = cluster.table.standstill();
  CHECK(found.lasting.empty());
  CHECK(found.awaited.contains("b"));
  CHECK(!found.awaited.contains("c"));
  CHECK(cluster.table.findings_of("a").holders.at("x") == "b");

  cluster.stall("b", {lock("x")}, {{"somebody", "somebody", Somebody()}});
  CHECK(cluster.after(1min).empty());
  CHECK(found.lasting == std::set<std::string>{"a Workload"});
}

}  // namespace
}  // namespace gangway::circles
