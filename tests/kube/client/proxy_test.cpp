#include "kube/client/proxy.h"

#include "kube/client/tunnel.h"
#include "tests/catch.h"

namespace gangway::kube {
namespace {

using namespace std::string_literals;

TEST_CASE("NO_PROXY excepts a server as it does for kubectl") {
  const auto [server, no_proxy, is_proxied] = GENERATE(table<std::string, std::string, bool>({
      {"api.example.com", "", true},
      {"api.example.com", "*", false},
      {"api.example.com", "other.org, EXAMPLE.com", false},
      {"example.com", "example.com", false},
      {"example.com", ".example.com", true},
      {"api.example.com", "*.example.com", false},
      {"badexample.com", "example.com", true},
      {"api.example.com:6443", "example.com:6443", false},
      {"api.example.com", "example.com:443", false},
      {"api.example.com:6443", "example.com:443", true},
      {"10.1.2.3", "10.1.2.3", false},
      {"10.1.2.3", "2.3", true},
      {"10.1.2.3:6443", "10.1.2.3:6443", false},
      {"10.1.2.3", "10.0.0.0/15", false},
      {"10.1.2.3", "10.0.0.0/16", true},
      {"10.1.2.3", "10.1.2.3/33,::/0,/,:", true},
      {"[fd00::1]:6443", "fd00::/8", false},
      {"[fd00::1]:6443", "fd00:0::1", false},
      {"[fd00::1]:6443", "[fd00::1]:443", true},
      {"localhost:6443", "", false},
      {"127.0.0.2", "", false},
      {"[::1]", "", false},
  }));
  CAPTURE(server, no_proxy);
  CHECK(proxy_for(*Endpoint::parse(server), {"secure", "plain", no_proxy}) == (is_proxied ? "secure" : ""));
}

TEST_CASE("a server without TLS follows HTTP_PROXY") {
  CHECK(proxy_for(*Endpoint::parse("http://api"), {"secure", "plain"}) == "plain");
}

TEST_CASE("a proxy's URL has a default scheme and port, and may have a login") {
  const auto [url, port, tls, login] = GENERATE(table<std::string, std::string, bool, std::string>({
      {"proxy:3128", "3128", false, " "},
      {"HTTPS://proxy/", "443", true, " "},
      {"socks5://ann@proxy", "1080", false, "ann "},
      {"socks5h://proxy:80", "80", false, " "},
      {"http://a%40b:p:@%25@proxy", "80", false, "a@b p:@%"},
  }));
  const Proxy proxy = Proxy::parse(url);
  CHECK(proxy.endpoint.host == "proxy");
  CHECK(proxy.endpoint.port == port);
  CHECK(proxy.endpoint.tls == tls);
  CHECK(proxy.user + " " + proxy.password == login);
}

TEST_CASE("a bad proxy is named without its password") {
  CHECK_THROWS_WITH(Proxy::parse("ftp://ann:secret@proxy"), Contains("\"ftp://proxy\"") && !Contains("secret"));
  CHECK_THROWS_WITH(Proxy::parse("ann:secret%@proxy"), Contains("%25") && !Contains("secret"));
}

// What was sent, and how it ended. Each answer arrives a byte at a time, and nothing follows from a part of one.
std::pair<std::string, std::string> converse(const std::string& url, const std::vector<std::string>& answers) {
  Tunnel tunnel(Proxy::parse(url), *Endpoint::parse("api:6443"));
  Tunnel::Step step = tunnel.begin();
  std::string sent = step.send;
  for (const std::string& answer : answers) {
    step = {};
    for (const char byte : answer) {
      REQUIRE(step == Tunnel::Step{});
      step = tunnel.feed({&byte, 1});
    }
    sent += step.send;
  }
  return {sent, step.is_open ? "open" : step.failure};
}

TEST_CASE("a tunnel opens") {
  const std::string to_api = "\5\1\0\3\3api\x19\x2b"s;
  const auto [url, answers, sent] = GENERATE_COPY(table<std::string, std::vector<std::string>, std::string>({
      {"proxy", {"HTTP/1.0 200 OK\r\nVia: x\r\n\r\n"}, "CONNECT api:6443 HTTP/1.1\r\nHost: api:6443\r\n\r\n"},
      {"a:b@proxy",
       {"HTTP/1.1 200 OK\r\n\r\n"},
       "CONNECT api:6443 HTTP/1.1\r\nHost: api:6443\r\nProxy-Authorization: Basic YTpi\r\n\r\n"},
      {"socks5://proxy", {"\5\0"s, "\5\0\0\1abcdpp"s}, "\5\1\0"s + to_api},
      {"socks5://proxy", {"\5\0"s, "\5\0\0\4abcdefghijklmnoppp"s}, "\5\1\0"s + to_api},
      {"socks5://u:pw@proxy", {"\5\2", "\1\0"s, "\5\0\0\3\1xpp"s}, "\5\2\0\2\1\1u\2pw"s + to_api},
  }));
  CHECK(converse(url, answers) == std::pair(sent, "open"s));
}

TEST_CASE("a proxy's refusal is told in words") {
  const auto [url, answers, failure] = GENERATE(table<std::string, std::vector<std::string>, std::string>({
      {"proxy", {"HTTP/1.1 407 Log in\x1b\r\n\r\n"}, "it answered 407 Log in\\u001b"},
      {"proxy", {"\5\xff"}, "it does not speak HTTP"},
      {"socks5://proxy", {"HT"}, "it does not speak SOCKS 5"},
      {"socks5://proxy", {"\5\xff"}, "it wants a user and a password"},
      {"socks5://u:pw@proxy", {"\5\2", "\1\1"}, "it refused the user and password"},
      {"socks5://proxy", {"\5\0"s, "\5\5"}, "it answered: connection refused"},
      {"socks5://proxy", {"\5\0"s, "\5\x7f"}, "it answered: general failure"},
  }));
  CHECK(converse(url, answers).second == failure);
}

}  // namespace
}  // namespace gangway::kube
