#include "core/coordinator/line/hand_over.h"

#include "tests/catch.h"
#include "tests/core/coordinator/line/queue.h"

namespace gangway::line {
namespace {

using namespace std::chrono_literals;

// It holds seven of the eight CPUs, and the eighth is its vacant seat.
TestRun sweep() {
  return {.name = "sweep",
          .holds = {{.count = 7}},
          .enqueued = {{.age = 5s, .seat_kind = "small"}},
          .waits = {{.count = 3, .age = 5s, .seat_kind = "small"}},
          .vacancies = {{"team/seat", "small", cpus(1)}}};
}

TEST_CASE("a vacant seat goes to the step that the line would start on its quota") {
  struct Row {
    std::string name;
    std::function<void(TestRun&, TestQueue&)> edit;
    std::string taker;
    std::string turns;
  };
  const auto beside = [](const TestRun& other) { return [=](TestRun&, TestQueue& queue) { queue.add_run(other); }; };
  const auto rival = [](const std::set<std::string>& resources) {
    return [=](TestRun&, TestQueue& queue) { queue.room.rivals = {{"team/main", resources}}; };
  };
  const std::string usual = "start sweep1, stand by sweep2";
  const auto row = GENERATE_COPY(values<Row>({
      {"alone", [](TestRun&, TestQueue&) {}, "sweep1", usual},
      {"another run stood by first", beside({.name = "other", .enqueued = {{.age = 9s, .seat_kind = "small"}}}), "",
       "start other1, stand by sweep1"},
      {"another run is next after that", beside({.name = "other", .waits = {{.age = 9s}}}), "sweep1",
       "start sweep1, stand by other1"},
      {"a higher priority waits", beside({.name = "other", .waits = {{.priority = 1}}}), "",
       "start other1, stand by sweep1"},
      {"its own next step is of another kind", [](TestRun& run, TestQueue&) { run.enqueued[0].seat_kind = "other"; },
       "", usual},
      {"the seat is on another flavor",
       [](TestRun& run, TestQueue&) {
         run.vacancies[0].amounts = {{"g/cpu", kOne}};
       },
       "", usual},
      {"the quota has been lowered", [](TestRun&, TestQueue& queue) { take(queue.room.free, cpus(1)); }, "",
       "stand by sweep1"},
      {"a rival waits for CPU", rival({"cpu"}), "", usual},
      {"Kueue has not looked at a rival", rival({}), "", usual},
      {"a rival waits for a slot", rival({"gangway.dev/runs"}), "sweep1", usual},
  }));
  INFO(row.name);
  TestQueue queue({});
  TestRun run = sweep();
  row.edit(run, queue);
  queue.add_run(run);
  CHECK(advance(queue.line, queue.room, kNow).told.contains("team/sweep"));
  CHECK(queue.line.find("team/sweep")->vacancies.at(0).taker == row.taker);
  CHECK(advance(queue.line, queue.room, kNow).told.empty());
  CHECK(queue.advance_at(kNow) == row.turns);
}

TEST_CASE("a vacant seat is left to its run only while nothing else needs its quota") {
  struct Row {
    std::string name;
    std::function<void(TestRun&, TestQueue&)> edit;
    std::optional<std::string> taker;
  };
  const auto beside = [](int steps) {
    return [=](TestRun&, TestQueue& queue) { queue.add_run({.name = "other", .waits = {{.count = steps}}}); };
  };
  const auto row = GENERATE_COPY(values<Row>({
      {"alone", [](TestRun&, TestQueue&) {}, std::nullopt},
      {"its run's one step takes the other seat",
       [](TestRun& run, TestQueue&) { run.waits = {{.seat_kind = "small"}}; }, std::nullopt},
      {"another run's steps fit beside them", beside(6), std::nullopt},
      {"another run's steps need the room of one", beside(7), ""},
      {"another run's steps do not all fit", beside(9), ""},
      {"a rival",
       [](TestRun&, TestQueue& queue) {
         queue.room.rivals = {{"team/main", {"cpu"}}};
       },
       ""},
  }));
  INFO(row.name);
  TestQueue queue({});
  TestRun run{.name = "sweep", .vacancies = {{"team/first", "small", cpus(1)}, {"team/second", "small", cpus(1)}}};
  row.edit(run, queue);
  queue.add_run(run);
  advance(queue.line, queue.room, kNow);
  CHECK(queue.line.find("team/sweep")->vacancies.at(1).taker == row.taker);
}

TEST_CASE("a queue that borrows keeps one seat's quota on its way through Kueue") {
  struct Row {
    std::string name;
    Resources left_for_lenders;
    std::vector<std::string> takers;
    std::function<void(std::vector<Vacancy>&)> edit = [](std::vector<Vacancy>&) {};
  };
  const auto row = GENERATE(values<Row>({
      {"it does not borrow", {}, {"sweep1", "sweep2"}},
      {"it borrows all that there is", cpus(0), {"", "sweep1"}},
      {"the cohort has room left", cpus(1), {"sweep1", "sweep2"}},
      {"it borrows something else", {{"g/cpu", 0}}, {"sweep1", "sweep2"}},
      {"a seat is going back already", cpus(0), {"sweep1", ""}, [](auto& seats) { seats[1].taker = ""; }},
      {"a seat has just been admitted", cpus(0), {"sweep1", ""}, [](auto& seats) { seats[0].is_unused = true; }},
  }));
  INFO(row.name);
  TestQueue queue({});
  queue.add_run({.name = "sweep",
                 .holds = {{.count = 6}},
                 .waits = {{.count = 5, .seat_kind = "small"}},
                 .vacancies = {{"team/first", "small", cpus(1)}, {"team/second", "small", cpus(1)}}});
  queue.room.left_for_lenders = row.left_for_lenders;
  auto& vacancies = queue.line.vacancies_of(queue.line.number_of("team/sweep").value());
  row.edit(vacancies);
  for (int pass = 0; pass < 2; ++pass) {
    advance(queue.line, queue.room, kNow);
    CHECK(std::vector{vacancies.at(0).taker.value(), vacancies.at(1).taker.value()} == row.takers);
  }
}

TEST_CASE("the next step stands by in the pass that hands a seat over, so that the seat in Kueue's queue can stay") {
  TestQueue queue({});
  queue.add_run(sweep());
  advance(queue.line, queue.room, kNow);
  CHECK(queue.line.find("team/sweep")->sent.size() == 2);
}

TEST_CASE("under fair, a run that is handed a seat has been served") {
  TestQueue queue({Order::kFair});
  TestRun run = sweep();
  run.holds = {{.count = 3}};
  run.served = 9s;
  queue.add_run(run);
  queue.add_run({.name = "other", .holds = {{.count = 4}}, .waits = {{}}, .served = 5s});
  CHECK(queue.advance_at(kNow) == "start sweep1, stand by other1");
}

TEST_CASE("a ticket keeps its seat when another is vacated") {
  TestQueue queue({});
  TestRun run = sweep();
  queue.add_run(run);
  advance(queue.line, queue.room, kNow);
  run.holds = {{.count = 6}};
  run.vacancies.insert(run.vacancies.begin(), {"team/another", "small", cpus(1)});
  queue.room = {.free = cpus(8)};
  queue.add_run(run);
  advance(queue.line, queue.room, kNow);
  const auto& vacancies = queue.line.find("team/sweep")->vacancies;
  CHECK(vacancies.at(0).taker == "sweep2");
  CHECK(vacancies.at(1).taker == "sweep1");
}

TEST_CASE("a ticket has followers only if steps of its kind have found no room") {
  const auto [count, has_followers] = GENERATE(table<int, bool>({{8, false}, {9, true}}));
  TestQueue queue({});
  queue.add_run({.name = "sweep", .waits = {{.count = count, .seat_kind = "small"}}});
  advance(queue.line, queue.room, kNow);
  CHECK(queue.line.find("team/sweep")->sent.at(0).has_followers == has_followers);
}

TEST_CASE("a seat's quota is free once, whether or not it has been deleted yet") {
  TestQueue queue({});
  queue.add_run(sweep());
  Usage usage;
  Room room{.used = cpus(8)};
  free_vacant_seats(queue.line, usage, room);
  CHECK(room.free.empty());
  usage.put("team/seat", Admission{"all", 0, cpus(1)});
  free_vacant_seats(queue.line, usage, room);
  CHECK(room.free == cpus(1));
  CHECK(room.used == cpus(7));
}

TEST_CASE("a queue's rivals are what waits in it or in its cohort, but for its own seats") {
  const auto [local_queue, is_seat, counts] = GENERATE(table<std::string, bool, bool>({
      {"team/ours", false, true},
      {"team/ours", true, false},
      {"team/sibling", true, true},
      {"team/stranger", false, false},
      {"team/missing", false, false},
  }));
  CAPTURE(local_queue, is_seat);
  Queues queues;
  for (const std::string name : {"ours", "sibling", "stranger"}) {
    queues.local["team/" + name] = {name};
    queues.cluster[name].cohort = name == "stranger" ? "" : "shared";
  }
  Usage usage;
  usage.put_rival("team/one", Rival{local_queue, {}, is_seat});
  usage.put_rival("team/two", Rival{local_queue, {}, is_seat});
  usage.put_rival("team/one", std::nullopt);
  CHECK(rivals_of(queues, usage, "ours").empty() != counts);
  usage.put_rival("team/two", std::nullopt);
  CHECK(usage.rivals().empty());
}

}  // namespace
}  // namespace gangway::line
