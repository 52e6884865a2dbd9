// Which proxy, if any, leads to the API server. The rules are those of kubectl, which has them from Go.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kube/client/endpoint.h"

namespace gangway::kube {

struct Proxy {
  enum class Protocol : std::uint8_t { kHttp, kSocks5 };
  Protocol protocol = Protocol::kHttp;
  Endpoint endpoint;
  // Empty if it asks for none.
  std::string user;
  std::string password;

  // An http, https or socks5 URL; with no scheme, http. Throws InputError, which never repeats the password.
  static Proxy parse(std::string_view url);
};

// HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
struct ProxyVariables {
  std::string https_proxy;
  std::string http_proxy;
  std::string no_proxy;
};

// The URL of the proxy that they name for this server. Empty for none, as for any server on loopback.
std::string proxy_for(const Endpoint& server, const ProxyVariables& variables);

}  // namespace gangway::kube
