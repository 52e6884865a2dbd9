// What each release stored is read whole. The records are clusters at rest under that release, so today's planner must
// find nothing to change in them, not even a word of a wait.

#include <filesystem>
#include <set>

#include "base/file.h"
#include "cache/cache.h"
#include "model/names.h"
#include "status/wording.h"
#include "tests/catch.h"

namespace gangway {
namespace {

// What shows that the marks were understood, and not merely left alone.
std::set<std::string> facts_about(const Snapshot& snapshot, const Plan& made) {
  std::set<std::string> facts;
  for (const Wait& wait : made.waits) facts.emplace(reason_name(reason_of(wait)));
  if (snapshot.run->hold == Hold::kOurs) facts.emplace("held");
  if (!snapshot.run->ledger.clocks.empty()) facts.emplace("clock");
  for (const auto& [gang, record] : snapshot.run->ledger.gangs)
    facts.emplace(record.round > 0 ? "new round" : "renamed");
  for (const Pod* pod : snapshot.pods) {
    if (pod->payment) facts.emplace("paid");
    if (pod->eviction && pod->finalizer) facts.emplace("evicted");
  }
  for (const Workload* workload : snapshot.workloads) {
    if (workload->role == Workload::Role::kPlaceholder) facts.emplace("placeholder");
  }
  return facts;
}

// Not every release has shown its reasons in the engines' own messages.
bool only_explains(const Action& each) {
  const auto* write = std::get_if<action::WriteRun>(&each);
  if (write == nullptr) return std::holds_alternative<action::Explain>(each);
  return write->message && !write->ledger && !write->held && !write->waiting && !write->notices && !write->stop &&
         !write->heard && !write->receipt;
}

std::set<std::string> check_record(const std::filesystem::path& file) {
  JsonParser parser;
  const JsonView record = parser.parse(read_file(file, 1 << 20));
  Cache cache;
  cache.configure(parse_config("allow: [keep-place]", "config"));
  for (const JsonView object : record["objects"].items()) {
    cache.apply(*find_source(object["apiVersion"].str(), object["kind"].str()), object);
    const JsonView metadata = object["metadata"];
    const auto ledger = metadata["annotations"][mark::kLedger].str();
    if (object["kind"].str() != "TaskRun")
      CHECK(write_ledger(read_ledger(ledger, metadata["uid"].str()), metadata["uid"].str()) == ledger);
  }
  std::set<std::string> facts;
  for (const RunKey& key : cache.run_keys()) {
    cache.refresh(key);
    const Snapshot snapshot = cache.snapshot(key);
    const Plan made = plan(snapshot, parse_time(record["now"].str()).value());
    CHECK(std::ranges::all_of(made.actions, only_explains));
    facts.merge(facts_about(snapshot, made));
  }
  return facts;
}

TEST_CASE("what a release stored is read whole") {
  const auto [situation, expected] = GENERATE(table<std::string, std::set<std::string>>({
      {"waiting", {"Quota"}},
      {"held", {"Slot", "held"}},
      {"reserved", {"Room", "clock", "paid"}},
      {"placed", {"placeholder", "renamed"}},
      {"paused", {"Paused", "held"}},
      {"rebuilding", {"Quota", "evicted", "new round"}},
  }));
  for (const auto& release : std::filesystem::directory_iterator("tests/samples/releases")) {
    CAPTURE(release.path(), situation);
    const auto facts = check_record(release.path() / (situation + ".json"));
    CAPTURE(facts);
    CHECK(std::ranges::includes(facts, expected));
  }
}

}  // namespace
}  // namespace gangway
