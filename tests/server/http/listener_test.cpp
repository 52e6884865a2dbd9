#include "server/http/listener.h"

#include <array>
#include <atomic>
#include <future>

#include "certs/x509.h"
#include "server/http/request_reader.h"
#include "tests/catch.h"
#include "tests/kube/client/fakes/server.h"
#include "tests/server/http/raw_client.h"

namespace gangway::server {
namespace {

using namespace std::chrono_literals;
using testing::RawClient;

std::string head(std::size_t length) {
  return "POST /echo?timeout=10s HTTP/1.1\r\nContent-Type: a/b\r\nContent-Length: " + std::to_string(length) +
         "\r\n\r\n";
}
std::string post(const std::string& body) { return head(body.size()) + body; }

HttpResponse echo(const HttpRequest& request) {
  if (request.path == "/throw") throw std::runtime_error("a fault");
  if (request.path == "/busy") return {.status = 429};
  return {.body = std::string(request.method).append(request.path).append(request.content_type).append(request.body)};
}

struct Served {
  certs::KeyPair ca = certs::make_ca(wall_clock(), 24h);
  std::array<std::atomic<int>, kRefusalCount> refusals{};
  std::promise<void> drained;
  testing::FakeServer loop;
  std::unique_ptr<Listener> listener;
  bool tls = false;

  // The limits on time are beyond a loaded machine's reach unless a test is about them.
  void start(bool with_tls, Limits limits = {.transfer = 1h, .idle = 1h}) {
    tls = with_tls;
    const auto count = [this](Refusal refusal) { ++refusals.at(static_cast<std::size_t>(refusal)); };
    listener = std::make_unique<Listener>(ListenerOptions{"127.0.0.1:0", tls, 2, limits, echo, count});
    if (tls) use(certs::make_leaf(ca, {"127.0.0.1"}, wall_clock(), 1h));
  }
  void use(const certs::KeyPair& pair) const { listener->use_certificate(pair.certificate.pem, pair.key_pem); }
  [[nodiscard]] RawClient connect() const { return {listener->port(), tls}; }
  [[nodiscard]] int count(Refusal refusal) const { return refusals.at(static_cast<std::size_t>(refusal)); }
  std::future<void> drain(DrainTimings timings) {
    listener->drain(timings, [this] { drained.set_value(); });
    return drained.get_future();
  }
};

TEST_CASE("requests come out the same wherever their bytes are cut") {
  const std::string bytes = post("one") +
                            "PUT /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nt\r\n2\r\nwo\r\n0\r\n\r\n" +
                            "GET /c HTTP/1.0\r\n\r\n";
  for (std::size_t first = 0; first <= bytes.size(); ++first) {
    for (std::size_t second = first; second <= bytes.size(); ++second) {
      RequestReader reader({});
      std::string seen;
      for (const auto& piece : {bytes.substr(0, first), bytes.substr(first, second - first), bytes.substr(second)}) {
        for (reader.parse(piece.copy(reader.space().data(), piece.size())); reader.is_done(); reader.parse(0)) {
          seen += echo(reader.request()).body + (reader.keeps_alive() ? " " : ".");
          reader.next();
        }
      }
      CAPTURE(first, second);
      REQUIRE(seen == "POST/echoa/bone PUT/btwo GET/c.");
    }
  }
}

TEST_CASE_METHOD(Served, "one connection carries many requests, small, large and pipelined") {
  start(GENERATE(false, true));
  RawClient client = connect();
  CHECK_THAT(client.ask(post("1") + post("2")), StartsWith("HTTP/1.1 200 OK") && EndsWith("POST/echoa/b1"));
  CHECK_THAT(client.response(), EndsWith("POST/echoa/b2"));
  const std::string largest(Limits().body_bytes, 'x');
  CHECK(client.ask(post(largest)).ends_with("a/b" + largest));
  CHECK_THAT(client.ask("GET /throw HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 500") && Contains("a fault"));
  CHECK_THAT(client.ask("HEAD /a HTTP/1.1\r\nConnection: close\r\n\r\n"), EndsWith("Connection: close\r\n\r\n"));
  CHECK(client.response().empty());
}

TEST_CASE("a request that is answered later keeps its place on its connection, and holds up no other") {
  std::promise<std::function<void()>> put_off;
  const auto handler = [&](const HttpRequest& request) -> std::variant<HttpResponse, Later> {
    if (request.body != "slow") return echo(request);
    return [&put_off, request](const Reply& reply) { put_off.set_value([request, reply] { reply(echo(request)); }); };
  };
  const Listener listener({.address = "127.0.0.1:0", .handler = handler});
  RawClient slow(listener.port(), false);
  slow.send(post("slow") + post("next"));
  const auto answer = put_off.get_future().get();
  CHECK_THAT(RawClient(listener.port(), false).ask(post("quick")), EndsWith("quick"));
  answer();
  CHECK_THAT(slow.response(), EndsWith("slow"));
  CHECK_THAT(slow.response(), EndsWith("next"));
}

TEST_CASE_METHOD(Served, "a body over the limit gets a 413 that the client can read") {
  start(GENERATE(false, true));
  const std::string body(Limits().body_bytes + 1, 'x');
  const auto refused = Matches("HTTP/1.1 413 [^]*larger than 7340032 bytes\n");
  CHECK_THAT(connect().ask(head(body.size())), refused);
  CHECK_THAT(connect().ask(post(body)), refused);
  const std::string chunk = "400000\r\n" + body.substr(0, 4 << 20) + "\r\n";
  CHECK_THAT(connect().ask("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk + chunk), refused);
  CHECK(count(Refusal::kBodyTooLarge) == 3);
}

TEST_CASE_METHOD(Served, "headers over the limit are refused, however they are dressed") {
  start(false);
  std::string many;
  while (many.size() <= Limits().header_bytes) many += "A: b\r\n";
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::array requests{"GET /" + std::string(20000, 'a'), "GET / HTTP/1.1\r\n" + many + "\r\n",
                            chunked + "1;" + std::string(20000, 'a'), chunked + "0\r\n" + many};
  for (const auto& request : requests) CHECK_THAT(connect().ask(request), StartsWith("HTTP/1.1 431"));
  CHECK(count(Refusal::kHeadersTooLarge) == 4);
  CHECK_THAT(connect().ask("GET / HTTP/1.1\r\n" + many.substr(0, 15996) + "\r\n"), StartsWith("HTTP/1.1 200"));
}

TEST_CASE_METHOD(Served, "what is not HTTP, or not TLS, is refused") {
  start(true);
  CHECK_THAT(connect().ask("POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  CHECK(count(Refusal::kMalformed) == 1);
  CHECK_THAT(RawClient(listener->port(), false).ask(post("plain")), !Contains("HTTP"));
  CHECK(count(Refusal::kTls) == 1);
}

TEST_CASE_METHOD(Served, "a connection over the limit takes the place of an idle one") {
  start(false, {.connections = 2, .transfer = 1h});
  RawClient first = connect();
  RawClient second = connect();
  for (RawClient* each : {&first, &second}) REQUIRE_FALSE(each->ask(post("")).empty());
  CHECK_THAT(connect().ask(post("")), StartsWith("HTTP/1.1 200"));
  CHECK(first.response().empty());
  CHECK_THAT(second.ask(post("")), StartsWith("HTTP/1.1 200"));
  CHECK(count(Refusal::kTooManyConnections) == 1);
}

TEST_CASE_METHOD(Served, "a caller that is told to try again is not kept") {
  start(false);
  CHECK_THAT(connect().ask("GET /busy HTTP/1.1\r\n\r\n"), Contains("429") && Contains("Connection: close"));
}

TEST_CASE_METHOD(Served, "a connection over the limit is closed while the others are busy") {
  start(false, {.connections = 2, .transfer = 1h});
  RawClient first = connect();
  REQUIRE_FALSE(first.ask(post("") + head(1)).empty());
  {
    RawClient second = connect();
    REQUIRE_FALSE(second.ask(post("") + head(1)).empty());
    CHECK(connect().ask(post("")).empty());
    CHECK(count(Refusal::kTooManyConnections) == 1);
  }
  loop.run_until([&] { return !connect().ask(post("")).empty(); });
}

TEST_CASE_METHOD(Served, "large bodies share a budget, which small ones do not need") {
  start(false, {.buffered_bytes = 100'000, .transfer = 1h});
  const std::string large(RequestReader::kOwnBytes + 100'000, 'x');
  RawClient one = connect();
  RawClient other = connect();
  one.send(head(large.size()) + large.substr(1));
  other.send(head(large.size()) + large.substr(1));
  loop.run_until([&] { return count(Refusal::kOverloaded) > 0; });
  CHECK_THAT(connect().ask(post("small")), StartsWith("HTTP/1.1 200"));
  const std::string answers = one.ask("x").substr(0, 200) + other.ask("x").substr(0, 200);
  CHECK_THAT(answers, Contains("HTTP/1.1 429") && Contains("Retry-After: 1"));
  CHECK(connect().ask(post(large)).starts_with("HTTP/1.1 200"));
}

TEST_CASE_METHOD(Served, "slow senders are cut off, and idle connections are not") {
  start(false, {.transfer = 300ms, .idle = 1h});
  SECTION("a stalled request") {
    RawClient idle = connect();
    CHECK_THAT(connect().ask(head(5) + "abc"), StartsWith("HTTP/1.1 408"));
    CHECK_THAT(idle.ask(post("")), StartsWith("HTTP/1.1 200"));
  }
  SECTION("a trickle") {
    RawClient slow = connect();
    slow.send(head(1 << 20));
    loop.run_until([&] { return !slow.send("x"); });
  }
  SECTION("a handshake that never starts") {
    start(true, {.transfer = 300ms});
    CHECK(RawClient(listener->port(), false).response().empty());
  }
  CHECK(count(Refusal::kTooSlow) == 1);
}

TEST_CASE_METHOD(Served, "an idle connection is closed in the end, and is no refusal") {
  start(false, {.idle = 50ms});
  CHECK(connect().response().empty());
  CHECK(count(Refusal::kTooSlow) == 0);
}

TEST_CASE_METHOD(Served, "a new certificate serves new connections, and a bad one changes nothing") {
  start(true);
  const auto ask = [&](const certs::KeyPair& root, const std::string& name = "") {
    const kube::Credentials credentials{.server = "https://127.0.0.1:" + std::to_string(listener->port()),
                                        .ca_pem = root.certificate.pem,
                                        .tls_server_name = name};
    return loop.run(kube::Client(loop.executor(), credentials).send(kube::get("/a")));
  };
  RawClient old = connect();
  CHECK(ask(ca).body == "GET/a");
  const auto next_ca = certs::make_ca(wall_clock(), 24h);
  const auto next = certs::make_leaf(next_ca, {"gangway.ns.svc"}, wall_clock(), 1h);
  use(next);
  CHECK_THROWS_AS(listener->use_certificate(next.certificate.pem, ca.key_pem), InputError);
  CHECK_THROWS_AS(listener->use_certificate("junk", next.key_pem), InputError);

  CHECK(ask(next_ca, "gangway.ns.svc").body == "GET/a");
  CHECK_THAT(ask(next_ca).message(), Contains("not trusted: IP address mismatch"));
  CHECK_THAT(ask(next_ca, "other.ns.svc").message(), Contains("not trusted: hostname mismatch"));
  CHECK_THAT(ask(ca, "gangway.ns.svc").message(), Contains("not trusted"));
  CHECK_THAT(old.ask(post("")), StartsWith("HTTP/1.1 200"));
}

TEST_CASE_METHOD(Served, "during the delay, draining accepts and answers, and asks each client to close") {
  start(true);
  RawClient pooled = connect();
  CHECK_THAT(pooled.ask(post("")), !Contains("Connection: close"));
  const auto done = drain({.delay = 1h, .quiet = 0ms});
  CHECK(done.wait_for(100ms) == std::future_status::timeout);
  CHECK_THAT(pooled.ask(post("")), StartsWith("HTTP/1.1 200") && Contains("Connection: close"));
  CHECK_THAT(connect().ask(post("")), StartsWith("HTTP/1.1 200") && Contains("Connection: close"));
}

TEST_CASE_METHOD(Served, "draining finishes the calls in flight, then closes idle connections") {
  start(GENERATE(false, true));
  RawClient idle = connect();
  REQUIRE_FALSE(idle.ask(post("")).empty());
  std::future<void> done;
  {
    RawClient busy = connect();
    REQUIRE_FALSE(busy.ask(post("") + head(4) + "la").empty());
    done = drain({.delay = 0ms, .quiet = 0ms});
    CHECK(done.wait_for(100ms) == std::future_status::timeout);
    CHECK_THAT(busy.ask("te"), EndsWith("late"));
  }
  REQUIRE(done.wait_for(1min) == std::future_status::ready);
  CHECK(idle.response().empty());
}

TEST_CASE_METHOD(Served, "draining waits for a quiet spell, but not for ever") {
  start(false, {.transfer = 100ms});
  const RawClient idle = connect();
  SECTION("still accepting") {
    CHECK(drain({.delay = 0ms, .quiet = 1h, .patience = 1h}).wait_for(100ms) == std::future_status::timeout);
    CHECK(connect().connected());
  }
  SECTION("out of patience") {
    CHECK(drain({.delay = 0ms, .quiet = 1h, .patience = 50ms}).wait_for(1min) == std::future_status::ready);
  }
}

TEST_CASE_METHOD(Served, "an address that cannot be used is named") {
  start(false);
  const auto listen_on = [](const std::string& address) { return Listener({.address = address}).port(); };
  CHECK_THROWS_WITH(listen_on("127.0.0.1:" + std::to_string(listener->port())), Contains("already in use"));
  for (const auto* address : {"", "8080", "127.0.0.1", "127.0.0.1:http", "127.0.0.1:70000"}) {
    CHECK_THROWS_WITH(listen_on(address), Contains("expected HOST:PORT"));
  }
}

}  // namespace
}  // namespace gangway::server
