// The parts of an http or https URL that are needed to connect to it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gangway::kube {

struct Endpoint {
  bool tls = true;
  std::string authority;  // as written, for the Host header
  std::string host;       // an IPv6 address has no brackets
  std::string port;
  std::string prefix;  // the path, without a final slash

  // With no scheme, https.
  static std::optional<Endpoint> parse(std::string_view url);
};

}  // namespace gangway::kube
