#include "core/coordinator/keys/ruling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "tests/catch.h"

namespace gangway::keys {
namespace {

using enum OnConflict;
using enum Contender::State;

// Its name is a letter, and earlier letters were submitted earlier.
struct Rival {
  std::string name;
  OnConflict on_conflict = kQueue;
  bool holds = false;
  int limit = 1;
  Contender::State state = kReady;
  std::string path;
  std::vector<Lender> makers;
  // For a copy: the letter that its original had.
  std::string copy_of;
};

Submission submission_of(const std::string& name) { return {Time(Duration(name[0])), "ns/" + name, name}; }

Ruling rule_on(const std::vector<Rival>& rivals, const std::string& newest = "") {
  LeaseRecord record;
  if (!newest.empty()) record.newest = submission_of(newest);
  std::vector<std::pair<Submission, Contender>> kept;
  for (const Rival& each : rivals) {
    kept.push_back({submission_of(each.name),
                    {{"key", each.path}, {"text", each.limit, each.on_conflict}, each.state, false, each.makers}});
    if (!each.copy_of.empty()) kept.back().first.original = submission_of(each.copy_of).at;
    if (!each.holds) continue;
    record.holders.push_back({"ns/" + each.name, each.name, each.path, each.limit});
    record.newest = std::max(kept.back().first, record.newest.value_or(Submission()));
  }
  std::vector<Candidate> entries;
  entries.reserve(kept.size());
  for (const auto& [submission, contender] : kept) entries.push_back({&submission, &contender});
  return rule(record, entries);
}

std::string outcome(const std::vector<Rival>& rivals, const std::string& newest = "") {
  std::vector<std::string> words;
  for (const KeyStatus& each : rule_on(rivals, newest).statuses) {
    const auto ended =
        each.loss ? fmt::format("{} by {}", kLossNames.at(static_cast<std::size_t>(each.loss->kind)), each.loss->winner)
                  : "";
    words.push_back(each.loss ? ended : each.holds ? "holds" : fmt::format("{} behind {}", each.position, each.ahead));
  }
  return fmt::to_string(fmt::join(words, ", "));
}

TEST_CASE("turns go in the order of submission") {
  CHECK(outcome({{"c"}, {"a"}, {"b"}}) == "2 behind a, holds, 1 behind a");
  CHECK(outcome({{"a"}, {"b", kQueue, true}}) == "1 behind b, holds");
  CHECK(outcome({{"a", kQueue, false, 2}, {"b", kQueue, false, 2}, {"c", kQueue, false, 2}}) ==
        "holds, holds, 1 behind a");
  // The lowest limit counts, whoever has it.
  CHECK(outcome({{"a", kQueue, true, 3}, {"b", kQueue, false, 3}, {"c"}}) == "holds, 1 behind a, 2 behind a");
  CHECK(outcome({{"a", kQueue, true}, {"b", kQueue, false, 3}}) == "holds, 1 behind a");
  CHECK(outcome({{"a", kQueue, false, 1, kNotReady}, {"b"}}) == "1 behind a, 2 behind a");
  CHECK(outcome({{"a", kQueue, false, 1, kAside}, {"b"}}) == "1 behind b, holds");
  CHECK(outcome({{"a", kQueue, true, 1, kLeaving}, {"b"}}) == "holds, 1 behind a");
}

TEST_CASE("a run shares the key of the run that started it, and does not count as newer for that") {
  const std::vector<Rival> rivals{
      {"a", kCancel, true}, {"b", kQueue}, {.name = "c", .on_conflict = kCancel, .makers = {{"ns/a"}}}};
  CHECK(outcome(rivals) == "holds, 1 behind a, holds");
  CHECK(rule_on(rivals).record.newest == submission_of("a"));
  CHECK(outcome({{"a", kQueue, true, 2},
                 {.name = "b", .holds = true, .limit = 2, .makers = {{"ns/a"}}},
                 {"c", kQueue, false, 2}}) == "holds, holds, holds");
}

TEST_CASE("a run that only waits for its engine is not replaced while there is room for it") {
  CHECK(outcome({{"a", kReplace, false, 2, kNotReady}, {"b", kReplace, false, 2}}) == "1 behind a, 2 behind a");
  CHECK(outcome({{"a", kReplace, false, 1, kNotReady}, {"b", kReplace}}) == "Replaced by b, holds");
}

TEST_CASE("a newcomer ends only older runs that say so themselves") {
  CHECK(outcome({{"a", kReplace, true}, {"b", kReplace}, {"c", kReplace}}) == "holds, Replaced by c, 1 behind a");
  CHECK(outcome({{"a", kCancel, true}, {"b", kCancel}, {"c", kCancel}}) == "Cancelled by b, Replaced by c, 1 behind a");
  CHECK(outcome({{"a", kReplace, true}, {"b", kCancel}}) == "Cancelled by b, 1 behind a");
  CHECK(outcome({{"a", kQueue, true}, {"b", kQueue}, {"c", kCancel}}) == "holds, 1 behind a, 2 behind a");
  CHECK(outcome({{"a", kSkip, true}, {"b", kCancel}}) == "holds, 1 behind a");
  CHECK(outcome({{"a", kCancel, true}, {"b", kCancel, false, 1, kAside}}) == "Cancelled by b, 1 behind a");
  CHECK(outcome({{"a", kCancel, true}, {"b", kQueue}}) == "holds, 1 behind a");
  CHECK(outcome({{"a", kCancel, false, 1, kAside}, {"b", kReplace}}) == "Replaced by b, holds");
}

TEST_CASE("cancel stops no more holders than it must, and starts none only to stop it") {
  CHECK(outcome({{"a", kCancel, true, 2}, {"b", kCancel, false, 2}}) == "holds, holds");
  CHECK(outcome({{"a", kCancel, true, 2}, {"b", kCancel, true, 2}, {"c", kCancel, false, 2}}) ==
        "Cancelled by c, holds, 1 behind a");
  CHECK(outcome({{"a", kCancel, true, 2, kLeaving}, {"b", kCancel, true, 2}, {"c", kCancel, false, 2}}) ==
        "holds, holds, 1 behind a");
  CHECK(rule_on({{"a", kCancel}, {"b", kCancel}}).record.holders == std::vector<Holder>{{"ns/b", "b", "", 1}});
}

TEST_CASE("an older run that gets there after a newer one") {
  CHECK(outcome({{"a", kReplace}}, "b") == "Superseded by b");
  CHECK(outcome({{"a", kCancel}, {"b", kQueue, true}}) == "Superseded by b, holds");
  CHECK(outcome({{"a", kQueue}}, "b") == "holds");
  CHECK(outcome({{"b", kReplace}}, "b") == "holds");
  CHECK(rule_on({{"a", kQueue}}, "b").record.newest == submission_of("b"));
}

TEST_CASE("a copy ends nobody, and passes nobody") {
  const auto copy = [](OnConflict on_conflict, const std::string& original) {
    return Rival{.name = "z", .on_conflict = on_conflict, .copy_of = original};
  };
  CHECK(outcome({{"b", kCancel, true}, copy(kCancel, "a")}) == "holds, Superseded by b");
  CHECK(outcome({{"b", kCancel, true}, copy(kCancel, "c")}) == "holds, 1 behind b");
  CHECK(outcome({{"b", kQueue, true}, {"c"}, copy(kQueue, "a")}) == "holds, 1 behind b, 2 behind b");
  CHECK(outcome({copy(kReplace, "c")}, "b") == "holds");
  Submission restored = submission_of("b");
  restored.original = restored.at;
  restored.run = "ns/a lower UID";
  CHECK(!restored.was_before(submission_of("b")));
}

TEST_CASE("skip ends the newcomer where there is no room") {
  CHECK(outcome({{"a", kSkip}, {"b", kSkip}}) == "holds, Skipped by a");
  CHECK(outcome({{"a", kQueue, false, 1, kNotReady}, {"b", kSkip}}) == "1 behind a, Skipped by a");
  CHECK(outcome({{"a", kSkip, true, 2}, {"b", kSkip, false, 2}}) == "holds, holds");
  CHECK(outcome({{"a", kSkip, false, 1, kNotReady}}) == "1 behind a");
}

TEST_CASE("the parts of one run only take turns") {
  const OnConflict on_conflict = GENERATE(kQueue, kReplace, kCancel, kSkip);
  const auto part = [&](const char* path) { return Rival{"a", on_conflict, false, 1, kReady, path}; };
  CHECK(outcome({part("/x"), part("/y"), part("/z")}) == "holds, 1 behind a, 2 behind a");
}

TEST_CASE("no ruling passes the limit, ends a run that did not ask for that, or leaves room unused") {
  for (unsigned seed = 1; seed <= 5000; ++seed) {
    INFO("seed " << seed);
    std::mt19937 chance(seed);
    const int limit = 1 + static_cast<int>(chance() % 3);
    std::vector<Rival> rivals;
    int held = 0;
    for (char name = 'a'; name < 'a' + static_cast<char>(1 + seed % 8); ++name) {
      const bool holds = held < limit && chance() % 4 == 0;
      held += holds ? 1 : 0;
      rivals.push_back({{name}, static_cast<OnConflict>(chance() % 4), holds, limit});
    }
    const Ruling ruling = rule_on(rivals);
    REQUIRE(std::ssize(ruling.record.holders) <= limit);
    bool someone_waits = false;
    for (std::size_t index = 0; index < rivals.size(); ++index) {
      const auto& [holds, is_lent, position, ahead, holders, loss, trouble] = ruling.statuses[index];
      const Rival& rival = rivals[index];
      REQUIRE((holds || !rival.holds));
      REQUIRE((rival.holds || !holds || (!someone_waits && !loss)));
      someone_waits |= !holds && !loss;
      if (!loss) continue;
      REQUIRE(rival.on_conflict != kQueue);
      REQUIRE((rival.on_conflict == kSkip ? !rival.holds : loss->winner > rival.name));
    }
    REQUIRE((!someone_waits || std::ssize(ruling.record.holders) == limit));
  }
}

}  // namespace
}  // namespace gangway::keys
