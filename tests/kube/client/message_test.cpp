#include "kube/client/message.h"

#include "kube/client/endpoint.h"
#include "kube/client/line_splitter.h"
#include "kube/client/reply_reader.h"
#include "tests/catch.h"

namespace gangway::kube {
namespace {

TEST_CASE("no name can reach another path") {
  const Resource runs{.group = "argoproj.io", .version = "v1alpha1", .plural = "workflows"};
  CHECK(runs.collection() == "/apis/argoproj.io/v1alpha1/workflows");
  CHECK(runs.object("ns", "a.b", "status") == "/apis/argoproj.io/v1alpha1/namespaces/ns/workflows/a.b/status");
  CHECK(runs.object("..", "a/b?c\r\n") == "/apis/argoproj.io/v1alpha1/namespaces/%2E%2E/workflows/a%2Fb%3Fc%0D%0A");
  CHECK(runs.object("ns", "") == "/apis/argoproj.io/v1alpha1/namespaces/ns/workflows/%20");
  CHECK(Resource{.version = "v1", .plural = "nodes", .namespaced = false}.object("ns", "a") == "/api/v1/nodes/a");
}

TEST_CASE("URLs are taken apart") {
  const auto parts = [](std::string_view url) {
    const auto found = Endpoint::parse(url);
    return found ? (found->tls ? "tls " : "plain ") + found->host + ' ' + found->port + found->prefix : "refused";
  };
  CHECK(parts("https://example.com/a/b/") == "tls example.com 443/a/b");
  CHECK(parts("http://[::1]") == "plain ::1 80");
  CHECK(parts("[::1]:6443") == "tls ::1 6443");
  for (const auto* url :
       {"", "ftp://a", "https://", "a:b", "a:70000", "::1", "https://u@a", "https://a\r\nb", "[::1"}) {
    CAPTURE(url);
    CHECK(parts(url) == "refused");
  }
}

TEST_CASE("a failure's message comes from a Status or from plain text") {
  CHECK(Response{.status = 403, .body = R"({"message":"no\nway"})"}.message() == "no\\nway (HTTP 403)");
  CHECK(Response{.status = 502, .body = "bad gateway\n"}.message() == "bad gateway (HTTP 502)");
  CHECK(Response{.status = 500}.message() == "HTTP 500");
}

TEST_CASE("one odd object does not make a list unreadable") {
  JsonParser parser;
  const std::string deep = std::string(5000, '[') + R"("]\"")" + std::string(5000, ']');
  const JsonView page = parse_leniently(
      parser, R"({"deep":)" + deep + R"(,"huge":100000000000000000000,"fits":9223372036854775807,"last":"[{"})");
  CHECK(page["deep"].is_array());
  CHECK(page["huge"]);
  CHECK(page["fits"].integer() == INT64_MAX);
  CHECK(page["last"].str() == "[{");
  for (const auto* text : {"", "]]", "\"\\", "{\"a\":"}) CHECK_FALSE(parse_leniently(parser, text));
}

TEST_CASE("lines come out the same wherever the stream is cut") {
  const std::string_view stream = "one\n\ntwo two\n3\nunfinished";
  for (std::size_t first = 0; first <= stream.size(); ++first) {
    for (std::size_t second = first; second <= stream.size(); ++second) {
      LineSplitter splitter(10);
      std::string seen;
      for (const auto piece : {stream.substr(0, first), stream.substr(first, second - first), stream.substr(second)}) {
        REQUIRE(splitter.feed(piece, [&](std::string_view line) { return !seen.append(line).append("|").empty(); }));
      }
      REQUIRE(seen == "one|two two|3|");
      REQUIRE_FALSE(splitter.feed("!", {}));
    }
  }
}

TEST_CASE("a response comes out the same wherever it is cut") {
  const std::string_view bytes = GENERATE(
      "HTTP/1.1 200 OK\r\nA: b\r\nRetry-After: 3\r\nContent-Length: 5\r\n\r\nhello",
      "HTTP/1.1 200 OK\r\nRetry-After: 3\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
      "HTTP/1.1 200 OK\r\nRetry-After: 3\r\n\r\nhello");
  for (std::size_t first = 0; first <= bytes.size(); ++first) {
    for (std::size_t second = first; second <= bytes.size(); ++second) {
      CAPTURE(first, second);
      ReplyReader reader(nullptr);
      for (const auto piece : {bytes.substr(0, first), bytes.substr(first, second - first), bytes.substr(second)}) {
        reader.feed(piece);
      }
      const Reply reply = reader.finish("cut short", true);
      REQUIRE(reply.response.body == "hello");
      REQUIRE(reply.retry_after == std::chrono::seconds(3));
    }
  }
}

TEST_CASE("a stream has no limit on its length") {
  std::size_t received = 0;
  ReplyReader reader([&](std::string_view piece) {
    received += piece.size();
    return true;
  });
  reader.feed("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
  const std::string chunk = "100000\r\n" + std::string(1 << 20, 'x') + "\r\n";
  for (int i = 0; i < 20; ++i) REQUIRE(reader.feed(chunk) == ReplyReader::State::kBody);
  CHECK(received == 20 << 20);
  CHECK(reader.finish("reset", false).response.status == 200);
}

}  // namespace
}  // namespace gangway::kube
