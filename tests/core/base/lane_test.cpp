#include "core/base/lane.h"

#include <future>
#include <vector>

#include "tests/catch.h"

namespace gangway {
namespace {

// A job that lasts until it is let go.
struct Blocker {
  std::promise<void> began;
  std::promise<void> let_go;

  void start(Lane& lane, const std::string& owner) {
    lane.post(owner, [this] {
      began.set_value();
      let_go.get_future().wait();
    });
    began.get_future().wait();
  }
};

TEST_CASE("an owner with a long job keeps its own next job waiting, and no other owner's") {
  Blocker first;
  std::promise<void> others;
  std::promise<void> second;
  Lane lane(Lane::Priority::kLow);
  first.start(lane, "a");
  lane.post("a", [&] { second.set_value(); });
  lane.post("b", [&] { others.set_value(); });
  others.get_future().wait();
  CHECK(lane.backlog("a") == 1);
  first.let_go.set_value();
  second.get_future().wait();
  CHECK(lane.backlog("a") == 0);
}

TEST_CASE("owners take turns") {
  Blocker stays;
  Blocker leaves;
  std::string order;
  std::promise<void> done;
  Lane lane(Lane::Priority::kNormal);
  stays.start(lane, "x");
  leaves.start(lane, "y");
  for (const char* owner : {"a", "a", "a", "b", "b", "c"}) lane.post(owner, [&order, owner] { order += owner; });
  lane.post("a", [&] { done.set_value(); });
  leaves.let_go.set_value();
  done.get_future().wait();
  CHECK(order == "abcaba");
  stays.let_go.set_value();
}

TEST_CASE("a lane that has stopped drops its jobs") {
  Lane lane(Lane::Priority::kNormal);
  lane.stop();
  const auto held = std::make_shared<int>();
  lane.post("a", [held] {});
  CHECK(held.use_count() == 1);
}

}  // namespace
}  // namespace gangway
