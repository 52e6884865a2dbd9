// What each release stored is read whole. The records are clusters at rest under that release, so today's planner must
// find nothing to change in them, not even a word of a wait.

#include <nlohmann/json.hpp>

#include <filesystem>
#include <set>

#include "core/base/file.h"
#include "core/cache/cache.h"
#include "core/coordinator/keys/lease.h"
#include "core/model/stored/names.h"
#include "core/model/stored/receipt.h"
#include "core/waits/wording.h"
#include "tests/catch.h"

namespace gangway {
namespace {

// What shows that the marks were understood, and not merely left alone.
std::set<std::string> facts_about(const Snapshot& snapshot, const Plan& made) {
  std::set<std::string> facts;
  for (const Wait& wait : made.waits) facts.emplace(reason_name(reason_of(wait)));
  if (snapshot.run->hold == Hold::kOurs) facts.emplace("held");
  if (!snapshot.run->ledger.clocks.empty()) facts.emplace("clock");
  if (!snapshot.run->notices.empty() && !made.report.line.standings.empty()) facts.emplace("in line");
  if (is_final(snapshot.run->receipt)) facts.emplace("receipt");
  if (!snapshot.shared.keys.empty() && made.waits.empty()) facts.emplace("holds a key");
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

bool is_placeholders_end(const Action& each, const Snapshot& snapshot) {
  const auto* deletion = std::get_if<action::DeleteWorkload>(&each);
  return deletion != nullptr && std::ranges::any_of(snapshot.workloads, [&](const Workload* workload) {
           return workload->name == deletion->workload.name && workload->role == Workload::Role::kPlaceholder;
         });
}

// Not every release has shown its reasons in the engines' own messages.
bool only_explains(const Action& each, const Snapshot& snapshot, bool may_reword) {
  const auto* write = std::get_if<action::WriteRun>(&each);
  if (std::holds_alternative<action::RecordEvent>(each)) return may_reword;
  if (write == nullptr) return std::holds_alternative<action::Explain>(each) || is_placeholders_end(each, snapshot);
  return !write->ledger && !write->held && (may_reword || !write->waiting) && !write->notices && !write->stop &&
         !write->heard && !write->receipt;
}

// Everything in `stored` is in `written`, which a migration may have added to.
bool keeps_all_of(std::string_view stored, const std::string& written) {
  if (stored.empty()) return written.empty();
  const auto changes = nlohmann::json::diff(nlohmann::json::parse(stored), nlohmann::json::parse(written));
  return std::ranges::all_of(changes, [](const auto& change) { return change["op"] == "add"; });
}

void check_marks_on_run(JsonView metadata) {
  const auto uid = metadata["uid"].str();
  const JsonView marks = metadata["annotations"];
  CHECK(keeps_all_of(marks[mark::kLedger].str(), write_ledger(read_ledger(marks[mark::kLedger].str(), uid), uid)));
  CHECK(write_notices(read_notices(marks[mark::kLine].str())) == marks[mark::kLine].str());
  if (const JsonView receipt = marks[mark::kUsage])
    CHECK(write_receipt(read_receipt(receipt.str()).value()) == receipt.str());
}

void restore_key(JsonView lease, std::map<RunKey, keys::KeyStatuses>& standings) {
  const keys::KeyId key = lease["metadata"]["name"].text();
  const keys::Lease read = keys::read_lease(lease);
  const auto written = nlohmann::json::parse(keys::write_lease(key, "production", read));
  CHECK(written["metadata"]["annotations"][mark::kHolders] == lease["metadata"]["annotations"][mark::kHolders].str());
  for (const keys::Holder& holder : read.record.holders) standings[holder.run][{key, holder.path}].holds = true;
}

std::set<std::string> check_record(const std::filesystem::path& file) {
  JsonParser parser;
  const JsonView record = parser.parse(read_file(file, 1 << 20));
  Cache cache;
  cache.configure(parse_config("allow: [keep-place]", "config"));
  std::map<RunKey, keys::KeyStatuses> held_keys;
  for (const JsonView object : record["objects"].items()) {
    const auto kind = object["kind"].str();
    if (kind == "Lease") {
      restore_key(object, held_keys);
      continue;
    }
    cache.apply(*find_source(object["apiVersion"].str(), kind), object);
    if (kind == "Workflow" || kind == "PipelineRun") check_marks_on_run(object["metadata"]);
  }
  std::set<std::string> facts;
  for (const RunKey& key : cache.run_keys()) {
    cache.refresh(key);
    Snapshot snapshot = cache.snapshot(key);
    snapshot.shared.keys = held_keys[key];
    const Plan made = plan(snapshot, parse_time(record["now"].str()).value());
    // Who is ahead in a key's line is known only to the leader's Coordinator.
    const bool waits_for_key = snapshot.run->waiting.find("waits for the concurrency key") != std::string::npos;
    CHECK(std::ranges::all_of(made.actions,
                              [&](const Action& each) { return only_explains(each, snapshot, waits_for_key); }));
    facts.merge(facts_about(snapshot, made));
  }
  return facts;
}

TEST_CASE("what a release stored is read whole") {
  const auto [situation, releases, expected] = GENERATE(table<std::string, int, std::set<std::string>>({
      {"waiting", 2, {"Quota"}},
      {"held", 2, {"Slot", "held"}},
      {"reserved", 2, {"Room", "clock", "paid"}},
      {"placed", 2, {"placeholder", "renamed"}},
      {"paused", 2, {"Paused", "held"}},
      {"rebuilding", 2, {"Quota", "evicted", "new round"}},
      {"keyed", 1, {"Key", "held", "holds a key"}},
      {"lined", 1, {"Quota", "in line"}},
      {"finished", 1, {"receipt"}},
  }));
  int records = 0;
  for (const auto& release : std::filesystem::directory_iterator("tests/samples/releases")) {
    const auto file = release.path() / (situation + ".json");
    if (!std::filesystem::exists(file)) continue;
    ++records;
    const auto facts = check_record(file);
    CAPTURE(file, facts);
    CHECK(std::ranges::includes(facts, expected));
  }
  CHECK(records == releases);
}

}  // namespace
}  // namespace gangway
