#include "server/controller/work_queue.h"

#include "tests/catch.h"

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

TEST_CASE("namespaces take turns, however many runs each has") {
  WorkQueue queue;
  for (const char* key : {"a/1", "a/2", "a/3", "a/4"}) queue.add(key, Instant(1s));
  CHECK(queue.take(Instant(1s)) == "a/1");
  for (const char* key : {"b/1", "b/2", "a/2"}) queue.add(key, Instant(2s));
  queue.add("a/4", Instant(0s));
  CHECK(queue.next_due() == Instant(1s));
  for (const char* key : {"a/2", "b/1", "a/3", "b/2", "a/4"}) CHECK(queue.take(Instant(2s)) == key);
  CHECK(!queue.next_due());
}

}  // namespace
}  // namespace gangway::controller
