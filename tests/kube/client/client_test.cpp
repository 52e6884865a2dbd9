#include "kube/client/client.h"

#include <set>

#include "kube/client/events.h"
#include "kube/client/queries.h"
#include "tests/catch.h"
#include "tests/core/base/scratch.h"
#include "tests/kube/client/fakes/server.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;
using testing::Call;
using testing::FakeServer;

Resource pods() { return {.version = "v1", .plural = "pods"}; }

TEST_CASE_METHOD(FakeServer, "requests carry their parts, and share a connection") {
  on_call = [](const Call& call) { call.answer(200, "{}", "Warning: 299 - \"say \\\"no\\\"\"\r\n"); };
  const Client api(executor(), {.server = credentials().server + "/prefix/", .token = "secret"});
  const Response response = run(api.send(patch("/a", Patch::kMerge, "{\"x\":1}")));
  CHECK(response.body == "{}");
  CHECK(response.warnings == std::vector<std::string>{"say \"no\""});
  CHECK(run(api.send(remove("/a", "u1"))).ok());

  CHECK(call(1).method == "PATCH");
  CHECK(call(1).target == "/prefix/a?fieldManager=gangway");
  CHECK(call(1).body == "{\"x\":1}");
  CHECK(call(1).headers["Content-Type"] == "application/merge-patch+json");
  CHECK(call(1).headers["Authorization"] == "Bearer secret");
  CHECK(call(2).body == R"({"preconditions":{"uid":"u1"}})");
  CHECK(call(2).connection == 1);
}

TEST_CASE_METHOD(FakeServer, "a Retry-After is obeyed, and every attempt is observed") {
  on_call = [&](const Call& call) { call.answer(calls.size() == 1 ? 429 : 201, "", "Retry-After: 1\r\n"); };
  std::vector<int> observed;
  const auto api = client({.observer = [&](const Request&, int status, Duration) { observed.push_back(status); }});
  const auto start = std::chrono::steady_clock::now();
  CHECK(run(api.send(post("/a", "{}"))).status == 201);
  CHECK(std::chrono::steady_clock::now() - start >= 1s);
  CHECK(observed == std::vector{429, 201});
}

TEST_CASE_METHOD(FakeServer, "retries have limits") {
  const auto [status, header, attempts] = GENERATE(table<int, std::string, std::size_t>({
      {503, "Retry-After: 0\r\n", 10},
      {429, "Retry-After: 99999999999\r\n", 1},
      {429, "Retry-After: soon\r\n", 1},
      {500, "", 1},
      {409, "Retry-After: 0\r\n", 1},
      {401, "", 1},
  }));
  on_call = [status = status, header = header](const Call& call) { call.answer(status, "try later\n", header); };
  const Response response = run(client().send(get("/a")));
  CHECK(response.message() == "try later (HTTP " + std::to_string(status) + ")");
  CHECK(calls.size() == attempts);
}

TEST_CASE_METHOD(FakeServer, "a silent server costs only the timeout") {
  Request request = get("/a");
  request.timeout = 50ms;
  const Response response = run(client().send(request));
  CHECK(response.status == 0);
  CHECK_THAT(response.message(), Contains("timed out"));
}

TEST_CASE_METHOD(FakeServer, "a broken answer is no answer") {
  const std::string bytes = GENERATE("", "not HTTP\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort");
  on_call = [&](const Call& call) {
    call.write(bytes);
    call.hang_up();
  };
  CHECK(run(client().send(get("/a"))).status == 0);
  CHECK(calls.size() == 1);
}

TEST_CASE_METHOD(FakeServer, "a pooled connection that closes") {
  on_call = [&](const Call& call) { call.answer(200, ""); };
  const auto api = client();
  REQUIRE(run(api.send(get("/a"))).ok());
  SECTION("while idle is not used") {
    call(1).hang_up();
    settle();
    CHECK(run(api.send(post("/a", "{}"))).ok());
  }
  on_call = [&](const Call& call) { call.connection == 1 ? call.hang_up() : call.answer(200, ""); };
  SECTION("under a GET is tried again") { CHECK(run(api.send(get("/a"))).ok()); }
  SECTION("under a write is not, as the write may have happened") {
    CHECK(run(api.send(post("/a", "{}"))).status == 0);
  }
}

TEST_CASE_METHOD(FakeServer, "requests past the limit wait their turn, and urgent ones do not") {
  const auto api = client({.max_in_flight = 3});
  std::vector<std::optional<Response>> responses(11);
  for (std::size_t i = 0; i < responses.size(); ++i) {
    Request request = get("/" + std::to_string(i));
    request.urgent = i == 10;
    spawn(executor(), into(responses[i], api.send(request)));
  }
  call(4);
  settle();
  std::set<std::string> first;
  for (const Call& each : calls) first.insert(each.target);
  CHECK(first == std::set<std::string>{"/0", "/1", "/2", "/10"});

  on_call = [](const Call& call) { call.answer(200, call.target); };
  for (const Call& each : calls) on_call(each);
  for (std::size_t i = 0; i < responses.size(); ++i) {
    run_until([&] { return responses[i].has_value(); });
    CHECK(responses[i].value().body == "/" + std::to_string(i));
  }
  for (const Call& each : calls) CHECK(each.connection <= 4);
}

TEST_CASE_METHOD(FakeServer, "a rotated token is picked up after a 401") {
  testing::Scratch scratch;
  Credentials given = credentials();
  SECTION("from a file") { given.token_file = scratch.path() / "token"; }
  SECTION("from a plugin") {
    const auto* script =
        R"sh(printf '{"apiVersion":"v","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$1")")sh";
    given.exec = {
        .api_version = "v", .command = scratch.write_script("login", script), .args = {scratch.path() / "token"}};
  }
  std::string valid = "one";
  scratch.write("token", "one\n");
  on_call = [&](const Call& call) {
    call.answer(call.headers.at("Authorization") == "Bearer " + valid ? 200 : 401, "");
  };
  const Client api(executor(), given);
  CHECK(run(api.send(get("/a"))).ok());
  valid = "two";
  scratch.write("token", "two\n");
  CHECK(run(api.send(post("/a", "{}"))).ok());
  CHECK(calls.size() == 3);
}

TEST_CASE_METHOD(FakeServer, "a failing plugin is a failed request") {
  Credentials given = credentials();
  given.exec = {.command = "false"};
  CHECK_THAT(run(Client(executor(), given).send(get("/a"))).message(), Contains("exited with status 1"));
}

TEST_CASE_METHOD(FakeServer, "a list reads every page, and starts again when its token expires") {
  const std::vector<std::pair<int, std::string>> answers{
      {200, R"({"metadata":{"continue":"old"},"items":["stale"]})"},
      {410, ""},
      {200, R"({"metadata":{"continue":"a+b="},"items":["x"]})"},
      {200, R"({"metadata":{"continue":"c"},"items":null})"},
      {200, R"({"metadata":{},"items":["y"]})"},
      {200, "<html>"},
  };
  on_call = [&](const Call& call) {
    call.answer(answers.at(calls.size() - 1).first, answers.at(calls.size() - 1).second);
  };
  const Listing listing = run(list(client(), pods(), {.ns = "ns", .labels = "a=b"}));
  REQUIRE(listing.items.size() == 2);
  CHECK(listing.items[0].str() == "x");
  CHECK(listing.items[1].str() == "y");
  CHECK(call(4).target == "/api/v1/namespaces/ns/pods?labelSelector=a%3Db&limit=500&continue=a%2Bb%3D");
  CHECK_THAT(run(list(client(), pods())).response.message(), Contains("not a list of pods"));
}

TEST_CASE_METHOD(FakeServer, "discovery tells served, not served and unknown apart") {
  const std::map<std::string, std::string> served{
      {"/apis/g", R"({"versions":[{"version":"v3"},{"version":"v1"}]})"},
      {"/apis/g/v3", R"({"resources":[{"name":"others"}]})"},
      {"/apis/g/v1", R"({"resources":[{"name":"things/status","namespaced":true},{"name":"things"}]})"}};
  on_call = [&](const Call& call) {
    served.contains(call.target) ? call.answer(200, served.at(call.target))
                                 : call.answer(call.has("v9") ? 503 : 404, "");
  };
  const Resource want{.group = "g", .version = "v1", .plural = "things", .namespaced = false};
  CHECK(run(discover(client(), "g", "things", {"v3", "v2", "v1"})).resource == want);
  CHECK(run(discover(client(), "g", "things")).resource == want);
  const Discovery absent = run(discover(client(), "h", "things"));
  CHECK_FALSE((absent.resource || absent.failure));
  CHECK(run(discover(client(), "g", "things", {"v9", "v1"})).failure);
}

TEST_CASE("an Event keeps within the API's limits, and its key fixes its name") {
  Event event{.regarding = {.ns = "ns", .name = std::string(235, 'a') + ".-tail", .uid = "u"},
              .reason = "Waiting",
              .note = "line\n\xff" + std::string(2000, 'x'),
              .key = "k"};
  JsonParser parser;
  const auto name = [&] { return parser.parse(create_event(event, {}, Time()).body)["metadata"]["name"].text(); };
  const std::string first = name();
  CHECK_THAT(first, Matches("a{235}\\.[0-9a-f]{16}"));
  CHECK(name() == first);
  event.regarding.uid = "other";
  CHECK(name() != first);
  event.key.clear();
  CHECK(name() != name());

  const Request request = create_event(event, {}, Time());
  CHECK(request.path == "/apis/events.k8s.io/v1/namespaces/ns/events");
  const JsonView body = parser.parse(request.body);
  CHECK(body["note"].str().size() == 1024);
  CHECK(body["action"].str() == "Waiting");
  CHECK(body["eventTime"].str() == "1970-01-01T00:00:00.000000Z");
}

TEST_CASE_METHOD(FakeServer, "Events queue up to a bound, and a server's fault is retried") {
  EventRecorder recorder(client(), {});
  for (std::size_t i = 0; i < EventRecorder::kMaxQueued; ++i) REQUIRE(recorder.record({}));
  CHECK_FALSE(recorder.record({}));
  call(1).answer(500, "");
  CHECK(call(2).body == call(1).body);
  call(2).answer(409, "");
  CHECK(call(3).body != call(1).body);
  CHECK(recorder.record({}));
}

}  // namespace
}  // namespace gangway::kube
