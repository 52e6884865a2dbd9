#include "core/coordinator/keys/key_table.h"

#include "tests/catch.h"

namespace gangway::keys {
namespace {

using Runs = std::set<RunKey>;

const KeyId kKey = key_id("ns", false, "refs/heads/feature/ü");
const Place kDeploy{kKey, "/deploy"};

KeyReport wanting(int submitted, Contender::State state = Contender::State::kReady, const Place& place = kDeploy) {
  return {{.at = Time(Duration(submitted))}, {{place, {"text", 1, OnConflict::kReplace}, state}}};
}

class Leader {
 public:
  // Decides, stores that, and returns who is told.
  Runs act(const KeyId& key = kKey) {
    const auto change = board.decide(key);
    if (change) stored = change->record;
    return board.settle(key, change ? std::optional<std::string>(stored ? "7" : "") : std::nullopt);
  }
  [[nodiscard]] bool holds(const RunKey& run) const { return board.statuses_of(run)[kDeploy].holds; }

  KeyTable board;
  std::optional<LeaseRecord> stored;
};

TEST_CASE_METHOD(Leader, "a run holds a key only once the Lease says so, and the Lease goes with the last") {
  board.record("ns/a", wanting(1));
  REQUIRE(board.decide(kKey));
  CHECK(!holds("ns/a"));
  CHECK(board.settle(kKey, "7") == Runs{"ns/a"});
  CHECK(holds("ns/a"));
  board.record("ns/a", {});
  act();
  CHECK(!stored);
  CHECK(board.keys_in_use() == 0);
}

TEST_CASE_METHOD(Leader, "a holder that has let go cannot use the key while its release may be on its way") {
  board.record("ns/a", wanting(1));
  act();
  board.record("ns/a", wanting(1, Contender::State::kAside));
  CHECK(!holds("ns/a"));
  board.record("ns/b", wanting(2));
  REQUIRE(board.decide(kKey));
  board.record("ns/a", wanting(1));
  CHECK(!holds("ns/a"));
  board.fail(kKey, "no answer");
  CHECK(!holds("ns/a"));
  CHECK(board.statuses_of("ns/b").at(kDeploy).trouble == "no answer");
}

TEST_CASE_METHOD(Leader, "a holder that comes back before its release is decided is told that it still holds") {
  board.record("ns/a", wanting(1));
  act();
  board.record("ns/a", wanting(1, Contender::State::kAside));
  board.record("ns/a", wanting(1));
  CHECK(act() == Runs{"ns/a"});
  CHECK(holds("ns/a"));
}

TEST_CASE_METHOD(Leader, "a holder that was planned before its Lease was read learns that it holds the key") {
  board.record("ns/a", wanting(1, Contender::State::kAside));
  board.read(kKey, {{{{"ns/a", "a", "/deploy"}}}, "7"});
  CHECK(holds("ns/a"));
}

TEST_CASE_METHOD(Leader, "a new leader releases no holder that it has not heard") {
  CHECK(board.read(kKey, {{{{"ns/a", "a", "/deploy"}}}, "7"}) == Runs{"ns/a"});
  CHECK(holds("ns/a"));
  board.record("ns/b", wanting(2));
  act();
  CHECK(!holds("ns/b"));
  board.record("ns/a", {});
  act();
  CHECK(holds("ns/b"));
}

TEST_CASE_METHOD(Leader, "the Lease stays for as long as an older run may still get there") {
  board.record("ns/old", {.submission = {.at = Time(Duration(1))}, .has_keys_ahead = true});
  board.record("ns/new", wanting(2));
  act();
  board.record("ns/new", {});
  act();
  REQUIRE(stored);
  board.take_news("ns");
  SECTION("and it is ended when it does") {
    board.record("ns/old", wanting(1));
    act();
    CHECK(board.statuses_of("ns/old").at(kDeploy).loss.value().kind == Loss::Kind::kSuperseded);
  }
  SECTION("and goes when that has ended") {
    board.record("ns/old", {});
    CHECK(board.take_news("ns") == std::set{kKey});
    act();
    CHECK(!stored);
  }
}

TEST_CASE_METHOD(Leader, "a whole run is not decided on before those that came before it are known") {
  const Place whole{key_id("ns", true, "main"), ""};
  board.record("ns/b", wanting(2, Contender::State::kReady, whole));
  CHECK(act(whole.key).empty());
  REQUIRE(board.has_newcomers("ns"));
  board.record("ns/a", wanting(1, Contender::State::kReady, whole));
  board.note_reported("ns", board.horizon("ns"));
  act(whole.key);
  CHECK(stored.value().holders.at(0).run == "ns/a");
}

TEST_CASE_METHOD(Leader, "a turn has few runs planned again, however many wait") {
  const auto queueing = [](int submitted) {
    KeyReport report = wanting(submitted);
    report.contenders[0].terms.on_conflict = OnConflict::kQueue;
    return report;
  };
  for (int run = 0; run < 1000; ++run) board.record("ns/" + std::to_string(run), queueing(run));
  act();
  board.record("ns/0", {});
  CHECK(act().size() == 11);
}

TEST_CASE("a Lease is read as it was written, and keys of other namespaces and levels have others") {
  const Lease lease{{{{"ns/a", "a", "/[0].\"x\"", 3}}, Submission{Time(Duration(1234)), "ns/a", "a"}}, "7"};
  JsonParser parser;
  const Lease read = read_lease(parser.parse(write_lease(kKey, "\xff ü", lease)));
  CHECK(read.record == lease.record);
  CHECK(read.version == "7");
  CHECK(std::set{key_id("a", true, "k"), key_id("b", true, "k"), key_id("a", false, "k"), key_id("a", true, "K")}
            .size() == 4);
}

}  // namespace
}  // namespace gangway::keys
