#include "core/model/stored/names.h"
#include "tests/catch.h"
#include "tests/core/planner/scenario.h"

namespace gangway::testing {
namespace {

// Stores the ledger that the plan writes, as the loop would, and returns how many gangs it has started a new round for.
std::size_t store_ledger(Scenario& scenario) {
  const Plan made = plan(scenario.snapshot(), scenario.now);
  for (const Action& action : made.actions) {
    const auto* write = std::get_if<action::WriteRun>(&action);
    if (write == nullptr || !write->ledger) continue;
    const std::string text = write_ledger(*write->ledger, scenario.run.ref.uid);
    CHECK(text.size() < (180 << 10));
    scenario.run.ledger = read_ledger(text, scenario.run.ref.uid);
  }
  const auto waits_for_room = [](const Wait& wait) { return std::holds_alternative<wait::ForRoomInLedger>(wait.why); };
  const std::size_t rebuilt = scenario.run.ledger.gangs.size();
  CHECK(std::ranges::any_of(made.waits, waits_for_room) == (rebuilt < made.gangs.size()));
  return rebuilt;
}

TEST_CASE("the ledger has room for its write, however many gangs are preempted at once") {
  const int gangs = GENERATE(600, 3000);
  Scenario scenario({.work = {{Key::kGang, "true"}, {Key::kOnEviction, "retry"}}, .width = 1, .loops = gangs});
  scenario.run.ref.name = std::string(60, 'n');
  std::vector<PodBuilder> pods;
  std::vector<WorkloadBuilder> workloads;
  for (int loop = 0; loop < gangs; ++loop) {
    pods.push_back(scenario.enqueued_gang(1, loop)[0].running());
    workloads.push_back(scenario.group_workload(1, loop).admitted());
    workloads.back()->eviction = Eviction{Cause::kPreempted, std::string(400, '"')};
  }
  const std::size_t at_first = store_ledger(scenario);
  CHECK(at_first > 0);

  // Kueue deletes the pods, and the engine makes new ones. The messages are then dropped, which makes room.
  for (PodBuilder& pod : pods) pod.failed_for_now().terminating();
  for (int loop = 0; loop < gangs; ++loop) scenario.pod(0, loop);
  CHECK(store_ledger(scenario) > 2 * at_first);
}

}  // namespace
}  // namespace gangway::testing
