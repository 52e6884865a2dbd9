#include "kube/client/tunnel.h"

#include <fmt/format.h>

#include <array>

#include "core/base/text.h"

namespace gangway::kube {
namespace {

constexpr std::size_t kLongestProxyAnswer = 64 << 10;

namespace socks {
constexpr char kVersion = 5;
constexpr char kLoginVersion = 1;
constexpr char kNoLogin = 0;
constexpr char kPassword = 2;
constexpr char kConnect = 1;
constexpr char kSucceeded = 0;
constexpr char kIpv4 = 1;
constexpr char kName = 3;
// By the code of its reply.
constexpr std::array<std::string_view, 7> kFailures{"",
                                                    "general failure",
                                                    "not allowed by its rules",
                                                    "network unreachable",
                                                    "host unreachable",
                                                    "connection refused",
                                                    "timed out"};

std::string with_length(const std::string& text) { return static_cast<char>(text.size()) + text; }
}  // namespace socks

}  // namespace

Tunnel::Step Tunnel::begin() {
  const bool has_login = !proxy_.user.empty();
  if (proxy_.protocol == Proxy::Protocol::kSocks5) {
    const std::string methods =
        has_login ? std::string{socks::kNoLogin, socks::kPassword} : std::string{socks::kNoLogin};
    return ask(Awaiting::kSocksMethod, socks::kVersion + socks::with_length(methods));
  }
  const bool is_ipv6 = server_.host.find(':') != std::string::npos;
  const std::string target = (is_ipv6 ? "[" + server_.host + "]" : server_.host) + ":" + server_.port;
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target);
  if (has_login)
    request += fmt::format("Proxy-Authorization: Basic {}\r\n", base64_encode(proxy_.user + ":" + proxy_.password));
  return ask(Awaiting::kHttpStatus, request + "\r\n");
}

Tunnel::Step Tunnel::feed(std::string_view bytes) {
  answer_ += bytes;
  if (answer_.size() > kLongestProxyAnswer) return {.failure = "its answer is too long"};
  if (answer_.size() < 2) return {};
  switch (awaiting_) {
    case Awaiting::kHttpStatus:
      return read_http_status();
    case Awaiting::kSocksMethod:
      return read_socks_method();
    case Awaiting::kSocksLogin:
      return read_socks_login();
    case Awaiting::kSocksConnection:
      break;
  }
  return read_socks_connection();
}

Tunnel::Step Tunnel::ask(Awaiting answer, std::string question) {
  awaiting_ = answer;
  answer_.clear();
  return {.send = std::move(question)};
}

Tunnel::Step Tunnel::read_http_status() {
  if (!answer_.starts_with("HT")) return {.failure = "it does not speak HTTP"};
  if (answer_.find("\r\n\r\n") == std::string::npos) return {};
  const std::string line = answer_.substr(0, answer_.find('\r'));
  const std::string status = line.substr(line.find(' ') + 1);
  if (status.starts_with('2')) return {.is_open = true};
  return {.failure = "it answered " + printable(status)};
}

Tunnel::Step Tunnel::read_socks_method() {
  if (answer_[0] != socks::kVersion) return {.failure = "it does not speak SOCKS 5"};
  if (answer_[1] == socks::kNoLogin) return ask_for_socks_connection();
  if (proxy_.user.empty()) return {.failure = "it wants a user and a password"};
  if (answer_[1] != socks::kPassword) return {.failure = "it takes no password"};
  return ask(Awaiting::kSocksLogin,
             socks::kLoginVersion + socks::with_length(proxy_.user) + socks::with_length(proxy_.password));
}

Tunnel::Step Tunnel::read_socks_login() {
  if (answer_[1] != socks::kSucceeded) return {.failure = "it refused the user and password"};
  return ask_for_socks_connection();
}

// The proxy resolves the name, which may mean nothing on this side of it.
Tunnel::Step Tunnel::ask_for_socks_connection() {
  const std::int64_t port = parse_integer(server_.port).value_or(0);
  return ask(Awaiting::kSocksConnection, std::string{socks::kVersion, socks::kConnect, 0, socks::kName} +
                                             socks::with_length(server_.host) +
                                             std::string{static_cast<char>(port >> 8), static_cast<char>(port)});
}

Tunnel::Step Tunnel::read_socks_connection() {
  if (const auto code = static_cast<unsigned char>(answer_[1]); code != socks::kSucceeded)
    return {.failure = fmt::format("it answered: {}", socks::kFailures.at(code < socks::kFailures.size() ? code : 1))};
  // Four bytes, the last of which says what kind of address follows, and then that address and a port.
  if (answer_.size() < 5) return {};
  const std::size_t name_bytes = 1 + static_cast<unsigned char>(answer_[4]);
  const std::size_t address_bytes = answer_[3] == socks::kIpv4 ? 4 : answer_[3] == socks::kName ? name_bytes : 16;
  return {.is_open = answer_.size() >= 4 + address_bytes + 2};
}

}  // namespace gangway::kube
