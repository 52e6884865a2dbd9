#include "kube/client/proxy.h"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>
#include <boost/asio/ip/address.hpp>

#include <charconv>
#include <vector>

#include "core/base/json_view.h"
#include "core/base/text.h"

namespace gangway::kube {
namespace {

using Address = boost::asio::ip::address;

constexpr std::size_t kLongestSocksField = 255;

std::string unescaped(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      out += text[at];
      continue;
    }
    const auto digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2)
      throw InputError("the proxy's user or password has a % that starts no escape; write it as %25");
    out += static_cast<char>(byte);
    at += 2;
  }
  return out;
}

std::optional<Address> as_address(std::string_view host) {
  boost::system::error_code error;
  const Address address = boost::asio::ip::make_address(host, error);
  return error ? std::nullopt : std::optional(address);
}

// An IPv4 address takes the last 32 bits.
std::array<unsigned char, 16> bits_of(const Address& address) {
  namespace ip = boost::asio::ip;
  return (address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4()) : address.to_v6()).to_bytes();
}

bool is_in_network(const Address& address, std::string_view cidr) {
  const auto slash = cidr.find('/');
  const auto network = as_address(cidr.substr(0, slash));
  const auto length = parse_integer(cidr.substr(slash + 1));
  if (!network || !length || network->is_v4() != address.is_v4()) return false;
  const std::int64_t shared_bits = *length + (address.is_v4() ? 96 : 0);
  if (*length < 0 || shared_bits > 128) return false;
  const auto ours = bits_of(address);
  const auto theirs = bits_of(*network);
  for (std::int64_t bit = 0; bit < shared_bits; ++bit) {
    if (((ours.at(bit / 8) ^ theirs.at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

// "example.com" is that name and those below it. With "." or "*." before it, it is only those below.
bool is_in_domain(const std::string& host, std::string_view domain) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  return domain.starts_with('.') ? host.ends_with(domain) : ("." + host).ends_with(fmt::format(".{}", domain));
}

bool is_excepted(const std::string& host, const std::string& port, std::string_view entry) {
  if (entry == "*") return true;
  const auto address = as_address(host);
  if (entry.find('/') != std::string_view::npos) return address && is_in_network(*address, entry);
  if (const auto whole = as_address(entry)) return whole == address;
  const auto named = Endpoint::parse(entry);
  if (!named || (named->authority.ends_with(":" + named->port) && named->port != port)) return false;
  return address ? as_address(named->host) == address : is_in_domain(host, named->host);
}

}  // namespace

Proxy Proxy::parse(std::string_view url) {
  Proxy proxy;
  std::string scheme = "http";
  if (const auto end = url.find("://"); end != std::string_view::npos) {
    scheme = boost::to_lower_copy(std::string(url.substr(0, end)));
    url.remove_prefix(end + 3);
  }
  if (const auto at = url.rfind('@'); at != std::string_view::npos) {
    const auto colon = std::min(url.find(':'), at);
    proxy.user = unescaped(url.substr(0, colon));
    if (colon < at) proxy.password = unescaped(url.substr(colon + 1, at - colon - 1));
    url.remove_prefix(at + 1);
  }
  const bool is_socks = scheme == "socks5" || scheme == "socks5h";
  const auto endpoint = Endpoint::parse(fmt::format("{}://{}", is_socks ? "http" : scheme, url));
  if (!endpoint)
    throw InputError(
        fmt::format("the proxy \"{}://{}\" is not an http, https or socks5 URL", printable(scheme), printable(url)));
  proxy.endpoint = *endpoint;
  if (!is_socks) return proxy;
  if (std::max(proxy.user.size(), proxy.password.size()) > kLongestSocksField)
    throw InputError(fmt::format("a socks5 proxy takes a user and a password of at most {} bytes", kLongestSocksField));
  proxy.protocol = Protocol::kSocks5;
  if (!endpoint->authority.ends_with(":" + endpoint->port)) proxy.endpoint.port = "1080";
  return proxy;
}

std::string proxy_for(const Endpoint& server, const ProxyVariables& variables) {
  const std::string host = boost::to_lower_copy(server.host);
  if (const auto address = as_address(host); host == "localhost" || (address && address->is_loopback())) return "";
  std::vector<std::string> entries;
  boost::split(entries, boost::to_lower_copy(variables.no_proxy), [](char c) { return c == ','; });
  for (const std::string& entry : entries) {
    if (is_excepted(host, server.port, trim(entry))) return "";
  }
  return server.tls ? variables.https_proxy : variables.http_proxy;
}

}  // namespace gangway::kube
