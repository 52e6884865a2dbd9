#include "kube/client/watch.h"

#include "tests/catch.h"
#include "tests/kube/client/fakes/server.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;
using Verb = WatchStep::Verb;

// Writes down what it is told: [a b] for a list, +a and -a for changes.
struct Transcript : Sink {
  std::string text;
  int failures = 0;

  void begin_list() override { text += '['; }
  void listed(JsonView object) override { note("", object); }
  void end_list() override { text += ']'; }
  void changed(JsonView object) override { note("+", object); }
  void deleted(JsonView object) override { note("-", object); }
  void absent() override { text += "absent"; }
  void failed(std::string_view /*problem*/) override { ++failures; }

  void note(std::string_view mark, JsonView object) {
    if (object["metadata"]["name"].str() == "poison") throw InputError("cannot read this one");
    text.append(mark).append(object["metadata"]["name"].str());
  }
};

std::string page(const std::string& name, const std::string& version, const std::string& token = "") {
  return R"({"metadata":{"resourceVersion":")" + version + R"(","continue":")" + token +
         R"("},"items":[{"metadata":{"name":")" + name + R"("}}]})";
}

std::string event(const std::string& type, const std::string& name, const std::string& version) {
  return R"({"type":")" + type + R"(","object":{"metadata":{"name":")" + name + R"(","resourceVersion":")" + version +
         "\"}}}\n";
}

std::string error_event(int code) { return R"({"type":"ERROR","object":{"code":)" + std::to_string(code) + "}}\n"; }

struct Machine {
  Transcript sink;
  WatchMachine machine{sink, {}, 1};
  Instant now;
};

TEST_CASE_METHOD(Machine, "how a watch ends decides what comes next") {
  struct Case {
    std::string name;
    int status;
    std::string bytes;
    Duration lasted;
    Verb verb;
    std::string position;
    bool waits;
  };
  const Case given = GENERATE(values<Case>({
      {"clean end", 200, "", 5min, Verb::kWatch, "5", false},
      {"bookmark", 200, event("BOOKMARK", "", "9"), 0ms, Verb::kWatch, "9", false},
      {"cut inside an event", 200, event("ADDED", "b", "6") + "{\"ty", 5s, Verb::kWatch, "6", false},
      {"closed at once", 200, "", 10ms, Verb::kList, "", true},
      {"410 event", 200, error_event(410), 5s, Verb::kList, "", true},
      {"410 status", 410, "", 0ms, Verb::kList, "", true},
      {"404 status", 404, "", 0ms, Verb::kList, "", true},
      {"429 event", 200, error_event(429), 5s, Verb::kWatch, "5", true},
      {"429 status", 429, "", 0ms, Verb::kWatch, "5", true},
      {"refused", 0, "", 0ms, Verb::kWatch, "5", true},
      {"version too large", 504, "", 3s, Verb::kList, "", true},
      {"garbage", 200, "<html>\n", 5s, Verb::kList, "", true},
      {"unknown type", 200, event("MOVED", "b", "6"), 5s, Verb::kList, "", true},
  }));
  CAPTURE(given.name);
  machine.on_page({.status = 200, .body = page("a", "5")}, now);
  machine.start_watch(now);
  machine.on_bytes(given.bytes);
  machine.on_watch_end({.status = given.status}, now + given.lasted);
  CHECK(machine.next().verb == given.verb);
  CHECK(machine.next().position == given.position);
  CHECK((machine.next().delay > 0ms) == given.waits);
}

TEST_CASE_METHOD(Machine, "backoff doubles up to its limit, and starts afresh after a calm") {
  for (const Duration least : {800ms, 1600ms, 3200ms, 6400ms, 12800ms, 25600ms, 30000ms, 30000ms}) {
    machine.on_page({.status = 500}, now);
    CHECK(machine.next().delay >= least);
    CHECK(machine.next().delay <= 2 * least);
    now += machine.next().delay;
  }
  machine.on_page({.status = 500}, now + 2min);
  CHECK(machine.next().delay <= 1600ms);
  CHECK(sink.text.empty());
}

TEST_CASE_METHOD(Machine, "however long the server is down, its return is noticed in seconds") {
  machine.on_page({.status = 200, .body = page("a", "5")}, now);
  for (int i = 0; i < 10; ++i) {
    machine.start_watch(now);
    machine.on_watch_end({.body = "connection refused"}, now);
    CHECK(machine.next().delay <= 3200ms);
  }
}

TEST_CASE_METHOD(Machine, "an absent API is asked for rarely, but often just after a hint") {
  machine.on_page({.status = 404}, now);
  CHECK(machine.next().delay == 10min);
  CHECK(machine.on_hint());
  for (const Duration delay : {800ms, 1600ms, 3200ms, 6400ms, 12800ms, 25600ms, 600000ms}) {
    machine.on_page({.status = 404}, now);
    CHECK(machine.next().delay == delay);
  }
  CHECK(sink.text == "[absent]");
}

TEST_CASE_METHOD(Machine, "an API that was served keeps its objects until it has been missing for a minute") {
  for (int outage = 0; outage < 2; ++outage) {
    machine.on_page({200, page("a", "5")}, now);
    sink.text.clear();
    machine.on_page({.status = 404}, now += 1h);
    machine.on_page({.status = 404}, now += 59s);
    CHECK(sink.text.empty());
    CHECK(machine.next().delay < 4s);
  }
  machine.on_page({.status = 404}, now += 1s);
  CHECK(sink.text == "[absent]");
}

struct Watched : testing::FakeServer {
  Transcript sink;
  std::unique_ptr<Watch> watch;

  void start(WatchTimings timings = {.first_backoff = 1ms}, const ListOptions& selection = {}) {
    watch = std::make_unique<Watch>(client(), Resource{.version = "v1", .plural = "pods"}, selection, sink, timings);
  }
  void expect(const std::string& text) {
    run_until([&] { return sink.text.size() >= text.size(); });
    REQUIRE(sink.text == text);
  }
};

TEST_CASE_METHOD(Watched, "a watch lists in pages, follows changes and resumes where it stopped") {
  start({}, {.labels = "a", .metadata_only = true});
  call(1).answer(200, page("a", "5", "more"));
  CHECK(call(2).target == "/api/v1/pods?labelSelector=a&limit=500&continue=more");
  CHECK(call(2).headers["Accept"].starts_with("application/json;as=PartialObjectMetadataList;"));
  CHECK(sink.text == "[a");
  CHECK_FALSE(watch->last_contact());
  call(2).answer(200, page("b", "5"));

  CHECK(call(3).has("?labelSelector=a&watch=true&resourceVersion=5&allowWatchBookmarks=true&timeoutSeconds="));
  CHECK(call(3).headers["Accept"].starts_with("application/json;as=PartialObjectMetadata;"));
  CHECK(watch->last_contact());
  call(3).begin_stream();
  const std::string events = event("ADDED", "c", "6") + event("ADDED", "poison", "7") + event("DELETED", "a", "8");
  call(3).send_chunk(events.substr(0, 90));
  call(3).send_chunk(events.substr(90));
  expect("[ab]+c-a");
  SECTION("after a clean end") { call(3).end_stream(); }
  SECTION("after a cut") { call(3).hang_up(); }
  CHECK(call(4).has("watch=true&resourceVersion=8&"));
  CHECK(sink.failures == 0);
}

TEST_CASE_METHOD(Watched, "an expired token or watch leads to a whole new list") {
  start();
  call(1).answer(200, page("a", "5", "more"));
  call(2).answer(410, "");
  CHECK_FALSE(call(3).has("continue"));
  call(3).answer(200, page("b", "6"));
  call(4).begin_stream();
  call(4).send_chunk(error_event(410));
  call(5).answer(403, "forbidden, in plain text");
  call(6).answer(200, page("c", "9"));
  expect("[a[b][c]");
  CHECK(call(7).has("resourceVersion=9"));
  CHECK(sink.failures == 2);
}

TEST_CASE_METHOD(Watched, "a silent watch is given up and opened again") {
  on_call = [](const testing::Call& call) {
    call.has("watch=") ? call.begin_stream() : call.answer(200, page("a", "5"));
  };
  start({.length = 1s, .grace = 0ms, .first_backoff = 1ms});
  CHECK(call(3).has("watch=true&resourceVersion=5&"));
}

TEST_CASE_METHOD(Watched, "an API that comes and goes is followed") {
  start({.first_backoff = 1ms, .absent_after = 0s});
  call(1).answer(404, "404 page not found");
  expect("[absent]");
  settle();
  CHECK(calls.size() == 1);
  watch->retry_now();
  call(2).answer(404, "");
  call(3).answer(200, page("a", "5"));
  call(4).answer(404, "");
  // The watch's 404 alone proves nothing.
  call(5);
  CHECK(sink.text == "[absent][a]");
  call(5).answer(404, "");
  expect("[absent][a][absent]");
}

TEST_CASE_METHOD(Watched, "a destroyed watch says and asks nothing more") {
  start();
  SECTION("while listing") {
    call(1);
    watch.reset();
    call(1).answer(200, page("a", "5"));
  }
  SECTION("while watching") {
    call(1).answer(200, page("a", "5"));
    call(2).begin_stream();
    call(2).send_chunk(event("ADDED", "b", "6"));
    watch.reset();
  }
  const auto before = std::pair(sink.text, calls.size());
  settle();
  CHECK(std::pair(sink.text, calls.size()) == before);
}

}  // namespace
}  // namespace gangway::kube
