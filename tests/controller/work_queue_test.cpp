#include "controller/work_queue.h"

#include <catch2/catch.hpp>

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a key is queued once, for its earliest time, and equals keep their order") {
  WorkQueue queue;
  queue.add("late", Instant(9s));
  queue.add("second", Instant(5s));
  queue.add("third", Instant(2s));
  queue.add("first", Instant(1s));
  queue.add("first", Instant(7s));
  queue.add("second", Instant(1s));
  CHECK(!queue.take(Instant(0s)));
  for (const char* key : {"first", "second", "third"}) CHECK(queue.take(Instant(8s)) == key);
  CHECK(!queue.take(Instant(8s)));
  CHECK(queue.next_due() == Instant(9s));
}

}  // namespace
}  // namespace gangway::controller
