#include "core/planner/funding/seats.h"

#include <fmt/format.h>

#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

const RunSpec kSweep{.width = 4};

std::string waits(int pods) { return fmt::format("step work ({} gated): waiting for 1 cpu in queue default", pods); }

line::Turns::Seating& seating(Scenario& s) {
  if (!s.turns) s.turns.emplace().seating.emplace();
  return s.turns->seating.value();
}

void give_turn(Scenario& s, const std::string& ticket) {
  seating(s).turns.emplace(ticket, seating(s).turns.size());
  s.turns->go.insert(ticket);
}

// Steps 1 and 2 wait, and it is the turn of 1.
void two_wait(Scenario& s) {
  s.pod(1);
  s.pod(2);
  give_turn(s, "work-1");
  seating(s).followed.insert("work-1");
}

// Step 0 has ended on it.
WorkloadBuilder vacated_seat(Scenario& s) {
  WorkloadBuilder seat = s.seat(0).admitted();
  s.pod(0).paid_by(*seat).ended(Progress::kSucceeded);
  return seat;
}

TEST_CASE("a step asks for a seat only if another would come after it") {
  const auto unless = [](const std::function<void(Scenario&)>& edit) {
    return [=](Scenario& s) {
      two_wait(s);
      edit(s);
    };
  };
  const std::vector<std::string> step_by_step{"enqueue work-1", waits(2)};
  const auto with = [](const std::function<void(Template&)>& edit) { return RunSpec{.width = 4, .edit_work = edit}; };
  check_cases({
      {"another has found no room", kSweep, two_wait, {"create <seat> for 1 cpu", waits(2)}},
      {"all fit", kSweep, unless([](Scenario& s) { seating(s).followed.clear(); }), step_by_step},
      {"admission checks", kSweep, unless([](Scenario& s) { s.queues.cluster["all"].admission_checks = {"check"}; }),
       step_by_step},
      {"admission fair sharing", kSweep,
       unless([](Scenario& s) { s.queues.cluster["all"].shares_by_local_queue = true; }), step_by_step},
      {"a protected step", {.work = {{Key::kOnEviction, "protect"}}, .width = 4}, two_wait, step_by_step},
      {"a daemon", with([](Template& work) { work.daemon = true; }), two_wait, step_by_step},
  });
}

TEST_CASE("a pod that claims devices or asks for a topology uses no seat") {
  Scenario s(kSweep);
  s.pod(1).traits().shape.*GENERATE(&Shape::claims_devices, &Shape::wants_topology) = true;
  give_turn(s, "work-1");
  seating(s).followed.insert("work-1");
  CHECK(s.lines().front() == "enqueue work-1");
}

TEST_CASE("a seat in Kueue's queue waits for whichever step has the turn") {
  const auto with_seat = [](const std::function<void(Scenario&, Workload&)>& edit) {
    return [=](Scenario& s) {
      two_wait(s);
      edit(s, *s.seat(1));
    };
  };
  check_cases({
      {"it stays", kSweep, with_seat([](Scenario&, Workload&) {}), {waits(2)}},
      {"it is another run's turn",
       kSweep,
       with_seat([](Scenario& s, Workload&) { s.turns.emplace().seating.emplace(); }),
       {"delete seat-1", waits(2)}},
      {"a new leader has no turns yet",
       kSweep,
       with_seat([](Scenario& s, Workload&) { s.turns.emplace(); }),
       {waits(2)}},
      {"another step takes the turn of one that is recalled",
       kSweep,
       with_seat([](Scenario& s, Workload&) {
         s.turns.emplace().seating.emplace();
         s.turns->back = {"work-1"};
         give_turn(s, "work-2");
       }),
       {waits(2)}},
      {"the run has moved",
       kSweep,
       with_seat([](Scenario&, Workload& seat) { seat.queue = "other"; }),
       {"create <seat> for 1 cpu", "delete seat-1", waits(2)}},
      {"Kueue can never admit it",
       kSweep,
       with_seat([](Scenario&, Workload& seat) { seat.unfit = true; }),
       {"delete seat-1", "enqueue work-1", waits(1)}},
      {"it is admitted",
       kSweep,
       with_seat([](Scenario&, Workload& seat) { WorkloadBuilder(seat).admitted()->pods_ready = false; }),
       {"pay for work-1", waits(1)}},
  });
}

TEST_CASE("a vacated seat goes where the line says") {
  const auto with_taker = [](const std::optional<std::string>& taker, Duration age = 1s) {
    return [=](Scenario& s) {
      two_wait(s);
      vacated_seat(s)->admitted_at = s.now - age;
      s.seat(1);
      if (taker) seating(s).takers["team/seat-0"] = *taker;
      if (taker == "work-1") give_turn(s, "work-2");
    };
  };
  check_cases({
      {"it has not spoken yet", kSweep, with_taker(std::nullopt), {waits(2)}},
      {"to the next step, and the seat that waits stays", kSweep, with_taker("work-1"), {"pay for work-1", waits(1)}},
      {"back to Kueue", kSweep, with_taker(""), {"delete seat-0", waits(2)}},
      {"to a step that has gone", kSweep, with_taker("work-3"), {waits(2)}},
      {"but not once it is old",
       kSweep,
       with_taker("work-1", planner::kLongestReuse),
       {"create <seat> for 1 cpu", "delete seat-0", waits(2)}},
      {"nor in a queue that is stopped",
       kSweep,
       [&](Scenario& s) {
         with_taker("work-1")(s);
         s.queues.local["team/default"].stopped = true;
       },
       {"delete seat-0", "delete seat-1", "step work (2 gated): queue default is stopped"}},
      {"nor with Kueue's clock running",
       kSweep,
       [&](Scenario& s) {
         two_wait(s);
         vacated_seat(s)->not_ready_since = s.now;
       },
       {"create <seat> for 1 cpu", "delete seat-0", waits(2)}},
      {"it is marked as used, however short its step was",
       kSweep,
       [&](Scenario& s) {
         two_wait(s);
         vacated_seat(s)->pods_ready = false;
         s.seat(1);
       },
       {"mark ready seat-0", waits(2)}},
      {"with no step to take it, back at once", kSweep, vacated_seat, {"delete seat-0"}},
  });
}

TEST_CASE("a seat whose step was deleted before it had a node does not pass for a new one") {
  Scenario s(kSweep);
  two_wait(s);
  WorkloadBuilder seat = s.seat(0).admitted();
  seat->pods_ready = false;
  PodBuilder deleted = s.pod(0).paid_by(*seat).terminating();
  deleted->on_node = false;
  deleted->finalizer = true;
  CHECK(std::ranges::count(s.lines(), "mark ready seat-0") == 1);
}

TEST_CASE("a seat that no step waits for is kept only a moment, for a pod that is about to be made") {
  const auto unless = [](const std::function<void(Scenario&, Pod&)>& edit) {
    return [=](Scenario& s) {
      PodBuilder last = s.pod(0).paid_by(*s.seat(0).admitted()).ended(Progress::kSucceeded);
      last->ended_at = Scenario::kCreated;
      edit(s, *last.operator->());
    };
  };
  const auto as_it_is = unless([](Scenario&, Pod&) {});
  const std::vector<std::string> given_back{"delete seat-0"};
  check_cases({
      {"items are to come", kSweep, as_it_is, {}},
      {"it was the last", {.width = 1}, as_it_is, given_back},
      {"it is in no loop", {}, as_it_is, given_back},
      {"the moment has passed", kSweep,
       unless([](Scenario& s, Pod&) { s.now = Scenario::kCreated + planner::kLongestVacancy; }), given_back},
      {"its node's clock is ahead", kSweep, unless([](Scenario& s, Pod& last) { last.ended_at = s.now + 1h; }),
       given_back},
      {"the engine paces the loop", kSweep, unless([](Scenario& s, Pod&) { s.run.parallelism = 2; }), given_back},
      {"the run is stopping", kSweep, unless([](Scenario& s, Pod&) { s.run.stopping = true; }), given_back},
      {"its queue preempts", kSweep, unless([](Scenario& s, Pod&) { s.queues.cluster["all"].preempts_lower = true; }),
       given_back},
      {"a queue of its cohort reclaims", kSweep, unless([](Scenario& s, Pod&) {
         s.queues.cluster["all"].cohort = "shared";
         s.queues.cluster["lender"] = {.cohort = "shared", .reclaims = Reclaims::kAny};
       }),
       given_back},
      {"the line wants it back", kSweep, unless([](Scenario& s, Pod&) { seating(s).takers["team/seat-0"] = ""; }),
       given_back},
  });
  Scenario s(kSweep);
  as_it_is(s);
  CHECK(plan(s.snapshot(), s.now).wake == Scenario::kCreated + planner::kLongestVacancy);
}

TEST_CASE("a loop that would fill its queue several times over has seats from its first step") {
  const auto first = [](Scenario& s) {
    s.pod(0);
    give_turn(s, "work-0");
  };
  const auto paced = [&](Scenario& s) {
    first(s);
    s.run.parallelism = 8;
  };
  check_cases({
      {"wide", {.width = 33}, first, {"create <seat> for 1 cpu", waits(1)}},
      {"four times as wide", {.width = 32}, first, {"enqueue work-0", waits(1)}},
      {"wide, but protected",
       {.work = {{Key::kOnEviction, "protect"}}, .width = 36},
       first,
       {"enqueue work-0", waits(1)}},
      {"wide, but paced by its engine", {.width = 36}, paced, {"enqueue work-0", waits(1)}},
  });
}

TEST_CASE("a seat with a step") {
  const auto seated = [](const std::function<void(Scenario&, WorkloadBuilder, PodBuilder)>& edit) {
    return [=](Scenario& s) {
      WorkloadBuilder seat = s.seat(0).admitted();
      edit(s, seat, s.pod(0).paid_by(*seat));
      s.pod(1).paid_by(*s.seat(1).admitted());
    };
  };
  check_cases({
      {"is kept", kSweep, seated([](auto&, auto, auto) {}), {}},
      {"is ready once that has started",
       kSweep,
       seated([](auto&, auto seat, auto) { seat->pods_ready = false; }),
       {"mark ready seat-0"}},
      {"is timed by Kueue if that does not start",
       kSweep,
       seated([](auto& s, auto, auto pod) {
         pod->started = false;
         s.now += 10s;
       }),
       {"start Kueue's clock of seat-0"}},
      {"stops only that step if it is preempted",
       kSweep,
       seated([](auto&, auto seat, auto) { seat.evicted(); }),
       {"event Preempted", "stop work-0: Evicted by Kueue: by Kueue (gangway: queue again)"}},
      {"is kept until its containers have stopped",
       kSweep,
       seated([](auto&, auto seat, auto pod) {
         seat.evicted();
         pod.terminating().stopped(Cause::kPreempted);
       }),
       {"event Preempted"}},
  });
}

TEST_CASE("a run's notice ends when a seat is handed to one of its steps") {
  Scenario s(kSweep);
  WorkloadBuilder seat = s.seat(0).admitted();
  seat->admitted_at = Scenario::kCreated - 1min;
  s.pod(0).paid_by(*seat);
  s.pod(1);
  const auto [written, lasts] = GENERATE(table<Duration, bool>({{-1s, false}, {1s, true}}));
  s.run.notices = write_notices({{"all", Notice{Scenario::kCreated + written, 1}}});
  CHECK(plan(s.snapshot(), s.now).report.line.standings.at("all").notice.has_value() == lasts);
}

TEST_CASE("the line hears of a seat's present step, and not of its admission") {
  Scenario s(kSweep);
  WorkloadBuilder seat = s.seat(0).admitted();
  seat->admitted_at = Scenario::kCreated - 1min;
  s.pod(0).paid_by(*seat);
  const line::Standing standing = plan(s.snapshot(), s.now).report.line.standings.at("all");
  CHECK(standing.served == Scenario::kCreated);
  CHECK(standing.holdings.at(0).since == Scenario::kCreated);
}

}  // namespace
}  // namespace gangway::testing
