#include "core/coordinator/locks/lock_table.h"

#include "tests/catch.h"

namespace gangway {
namespace {

using Keys = std::set<RunKey>;

TEST_CASE("a share reaches only those who wait for its lock") {
  const LockShare holds{.kind = LockShare::Kind::kQueuedHolder, .lock = "m"};
  const LockShare waits{.kind = LockShare::Kind::kWaiter, .lock = "m"};
  LockTable board;
  CHECK(board.record("early", {waits}).empty());
  CHECK(board.record("elsewhere", {{.kind = LockShare::Kind::kWaiter, .lock = "n"}}).empty());
  CHECK(board.record("holder", {holds}) == Keys{"early"});
  CHECK(board.record("holder", {holds}).empty());
  CHECK(board.record("late", {waits}) == Keys{"late"});
  CHECK(board.record("late", {waits}).empty());
  CHECK(board.seen_by("late") == std::vector{holds});
  CHECK(board.seen_by("elsewhere").empty());
  CHECK(board.record("holder", {}) == Keys{"early", "late"});
  CHECK(board.seen_by("late").empty());
}

TEST_CASE("half-made gangs see each other, but not themselves") {
  const LockShare one{.lock = "m", .who = "one"};
  const LockShare two{.lock = "m", .who = "two"};
  LockTable board;
  CHECK(board.record("a", {one}).empty());
  CHECK(board.record("b", {two}) == Keys{"a", "b"});
  CHECK(board.seen_by("a") == std::vector{two});
  CHECK(board.seen_by("b") == std::vector{one});
}

}  // namespace
}  // namespace gangway
