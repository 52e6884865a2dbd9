#include "kube/client/election.h"

#include <set>

#include "tests/catch.h"
#include "tests/kube/client/fakes/store.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;

constexpr Instant kStart{1h};

TEST_CASE("a held Lease expires by our own clock, from when we last saw it change") {
  Candidate me("me", {});
  LeaseRecord theirs{.holder = "them", .duration = 20s, .renew_time = "1999-01-01T00:00:00.000000Z", .transitions = 3};
  me.observe(theirs, kStart);
  theirs.renew_time = "1999-01-01T00:00:02.000000Z";
  me.observe(theirs, kStart + 2s);
  me.observe(theirs, kStart + 21s);
  CHECK_FALSE(me.bid(kStart + 22s - 1ms, Time()));
  CHECK_FALSE(me.resignation(Time()));
  const std::string epoch = "1970-01-01T00:00:00.000000Z";
  CHECK(me.bid(kStart + 22s, Time()) == LeaseRecord{"me", 15s, epoch, epoch, 4});
}

TEST_CASE("a lead lasts until the renew deadline, or until another holder is seen") {
  Candidate me("me", {});
  const LeaseRecord first = me.bid(kStart, Time()).value();
  CHECK_FALSE(me.leads(kStart));
  me.won(first, kStart);
  CHECK(me.leads(kStart + 10s - 1ms));
  CHECK_FALSE(me.leads(kStart + 10s));

  const LeaseRecord renewal = me.bid(kStart + 2s, Time() + 2s).value();
  CHECK(renewal.acquire_time == first.acquire_time);
  CHECK(renewal.renew_time != first.renew_time);
  CHECK(renewal.transitions == 0);

  me.observe({.holder = "them", .duration = 15s}, kStart + 3s);
  CHECK_FALSE(me.leads(kStart + 3s));
}

struct Replicas : testing::FakeServer {
  testing::FakeStore store{*this};
  std::set<std::string> leaders;
  std::map<std::string, std::unique_ptr<Election>> elections;

  // By default the Lease outlasts the test, so only a release can free it.
  void start(const std::string& identity, LeaseTimings timings = {1h, 30min, 10ms}) {
    const auto on_change = [this, identity](bool leading) {
      leading ? void(leaders.insert(identity)) : void(leaders.erase(identity));
    };
    elections[identity] =
        std::make_unique<Election>(client(), ElectionOptions{"ns", "lock", identity, timings, on_change});
  }
  std::string wait_for_leader() {
    run_until([&] { return !leaders.empty(); });
    return *leaders.begin();
  }
  static Task<bool> release(Election& election) {
    co_await election.release();
    co_return true;
  }
};

constexpr const char* kLease = "/apis/coordination.k8s.io/v1/namespaces/ns/leases/lock";

TEST_CASE_METHOD(Replicas, "of racing replicas one leads, and a release hands over at once") {
  for (const auto* identity : {"a", "b", "c", "d"}) start(identity);
  while (!elections.empty()) {
    const std::string leader = wait_for_leader();
    call(calls.size() + 20);
    REQUIRE(leaders == std::set{leader});
    run(release(*elections.at(leader)));
    REQUIRE_FALSE(leaders.contains(leader));
    elections.erase(leader);
  }
  JsonParser parser;
  const LeaseRecord record = LeaseRecord::read(parser.parse(store.get(kLease))["spec"]);
  CHECK(record.holder.empty());
  CHECK(record.transitions == 3);
}

TEST_CASE_METHOD(Replicas, "a dead leader's Lease is taken when it expires, and keeps its labels") {
  store.merge(kLease, R"({"metadata":{"labels":{"a":"b"}},"spec":{"holderIdentity":"dead","leaseDurationSeconds":1}})");
  const auto began = std::chrono::steady_clock::now();
  start("a");
  wait_for_leader();
  CHECK(std::chrono::steady_clock::now() - began >= 1s);
  CHECK_THAT(store.get(kLease), Contains(R"("labels":{"a":"b"})"));
}

TEST_CASE_METHOD(Replicas, "a leader stops when the server falls silent, and leads again when it returns") {
  start("a", {1h, 1s, 10ms});
  wait_for_leader();
  const auto answer = std::exchange(on_call, nullptr);
  run_until([&] { return leaders.empty(); });
  on_call = answer;
  CHECK(wait_for_leader() == "a");
}

TEST_CASE_METHOD(Replicas, "a leader stops when another has taken the Lease, and does not release theirs") {
  start("a");
  wait_for_leader();
  store.merge(kLease, R"({"spec":{"holderIdentity":"other"}})");
  run_until([&] { return leaders.empty(); });
  run(release(*elections.at("a")));
  CHECK_THAT(store.get(kLease), Contains(R"("holderIdentity":"other")"));
}

TEST_CASE_METHOD(Replicas, "timings that contradict each other are refused") {
  CHECK_THROWS_AS(start("a", {10s, 10s, 2s}), InputError);
  CHECK_THROWS_AS(start("a", {15s, 12s, 10s}), InputError);
}

}  // namespace
}  // namespace gangway::kube
