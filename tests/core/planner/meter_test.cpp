#include "core/planner/meter.h"

#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

using namespace std::chrono_literals;

constexpr Time kStart = Scenario::kCreated;

Receipt receipt_at_end(Scenario& s, Meter& meter, Duration after) {
  s.run.ended = true;
  meter.observe(s.snapshot(), kStart + after);
  return read_receipt(meter.receipt_for(s.run).value()).value();
}

TEST_CASE("a meter adds up what Workloads hold, what is lost of that, and the wait") {
  Scenario s({.width = 2});
  s.run.submitted = kStart;
  Meter meter(s.snapshot(), kStart, kStart);
  meter.set_waiting(true);
  auto members = s.enqueued_gang(2);
  auto workload = s.group_workload(2).admitted();
  workload->admitted_at = kStart + 10s;
  for (auto& each : members) each.running();
  meter.observe(s.snapshot(), kStart + 10s);
  meter.set_waiting(false);
  members[0].terminating(Cause::kDrained);
  meter.observe(s.snapshot(), kStart + 30s);
  meter.observe(s.snapshot(), kStart + 32s);
  members[0].hidden(Cause::kDrained);
  meter.observe(s.snapshot(), kStart + 35s);
  s.run.ended = true;
  CHECK(meter.receipt_for(s.run) == std::nullopt);
  workload->finished = true;
  CHECK(receipt_at_end(s, meter, 60s) == Receipt{{{"default", {{{"cpu", 100}}, {{"cpu", 25}}}}}, 10s});
  CHECK(meter.take_news().at("default").held.at("cpu") == Approx(100));
}

TEST_CASE("a seat counts only while it has a step") {
  Scenario s({.width = 2});
  Meter meter(s.snapshot(), kStart, Time());
  auto step = s.pod(0).paid_by(*s.seat(0).admitted());
  meter.observe(s.snapshot(), kStart);
  step.ended(Progress::kSucceeded);
  meter.observe(s.snapshot(), kStart + 10s);
  CHECK(receipt_at_end(s, meter, 13s) == Receipt{{{"default", {{{"cpu", 10}}}}}});
}

TEST_CASE("a new leader goes by the pods that are left, and says if some are not") {
  Scenario s({.width = 2});
  auto done = s.pod(0).enqueued().ended(Progress::kSucceeded);
  done->started_at = kStart + 5s;
  done->ended_at = kStart + 25s;
  const bool is_missing = GENERATE(false, true);
  const Progress end = GENERATE(Progress::kSucceeded, Progress::kFailed);
  if (is_missing) s.node(1).progress = end;
  Meter meter(s.snapshot(), kStart + 1min, kStart + 1min);
  CHECK(meter.take_news().empty());
  CHECK(receipt_at_end(s, meter, 2min) == Receipt{{{"default", {{{"cpu", 20}}}}}, 5s, 0, is_missing});
}

TEST_CASE("a new leader cannot vouch for the wait of a run that has a key or a slot") {
  Scenario s({.run = {GENERATE(SettingList::value_type(Key::kConcurrencyKey, "k"),
                               SettingList::value_type(Key::kAdmit, "run"))}});
  s.pod().enqueued().running();
  Meter meter(s.snapshot(), kStart + 1min, kStart + 1min);
  CHECK(receipt_at_end(s, meter, 2min).partial);
}

TEST_CASE("a run that was never admitted has the queue in which it waited") {
  Scenario s({});
  Meter meter(s.snapshot(), kStart, Time());
  meter.set_waiting(true);
  meter.note_wait_in("other");
  CHECK(receipt_at_end(s, meter, 1min) == Receipt{{{"other", {}}}, 1min});
}

TEST_CASE("a pod that its engine has not seen start does not hide one that is gone") {
  Scenario s({.width = 2});
  s.pod(0).enqueued().running();
  s.node(0).progress = GENERATE(Progress::kPending, Progress::kRunning);
  const bool is_missing = GENERATE(false, true);
  if (is_missing) s.node(1).progress = Progress::kSucceeded;
  Meter meter(s.snapshot(), kStart + 1min, kStart + 1min);
  CHECK(receipt_at_end(s, meter, 2min).partial == is_missing);
}

TEST_CASE("a retried run's next receipt has both attempts, and is partial if the leader has changed meanwhile") {
  Scenario s({});
  Receipt first{{{"a", {{{"cpu", 0.25}}}}, {"b", {{{"memory", 1e15}}}}}, 3s, 1};
  s.run.receipt = write_receipt(first);
  Meter meter(s.snapshot(), kStart, kStart);
  s.run.receipt = meter.receipt_for(s.run).value();
  CHECK(!is_final(s.run.receipt));
  CHECK(meter.receipt_for(s.run) == std::nullopt);
  Meter next_leaders(s.snapshot(), kStart, kStart);
  CHECK(receipt_at_end(s, meter, 1s) == first);
  first.partial = true;
  CHECK(receipt_at_end(s, next_leaders, 1s) == first);
}

TEST_CASE("a run that ended before receipts were written gets none") {
  Scenario s({});
  s.run.ended = true;
  CHECK(!Meter::is_wanted(s.snapshot()));
  s.run.stamped = true;
  CHECK(Meter::is_wanted(s.snapshot()));
}

}  // namespace
}  // namespace gangway::testing
