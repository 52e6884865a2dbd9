#include "controller/work_queue.h"

#include <catch2/catch.hpp>

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a key is queued once, for its earliest time, and equals keep their order") {
  WorkQueue queue;
  queue.add("late", Time(9s));
  queue.add("second", Time(5s));
  queue.add("third", Time(2s));
  queue.add("first", Time(1s));
  queue.add("first", Time(7s));
  queue.add("second", Time(1s));
  CHECK(!queue.take(Time(0s)));
  for (const char* key : {"first", "second", "third"}) CHECK(queue.take(Time(8s)) == key);
  CHECK(!queue.take(Time(8s)));
  CHECK(queue.next_due() == Time(9s));
}

}  // namespace
}  // namespace gangway::controller
