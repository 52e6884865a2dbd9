#include "kube/client/endpoint.h"

#include <algorithm>

#include "core/base/text.h"

namespace gangway::kube {

std::optional<Endpoint> Endpoint::parse(std::string_view url) {
  constexpr auto kNone = std::string_view::npos;
  Endpoint endpoint;
  if (const auto end = url.find("://"); end != kNone) {
    endpoint.tls = url.starts_with("https://");
    if (!endpoint.tls && !url.starts_with("http://")) return std::nullopt;
    url.remove_prefix(end + 3);
  }
  if (url.find_first_of("?#@") != kNone || std::ranges::any_of(url, [](char c) { return c <= ' '; }))
    return std::nullopt;
  while (url.ends_with('/')) url.remove_suffix(1);

  std::string_view host = url.substr(0, url.find('/'));
  endpoint.authority = host;
  endpoint.prefix = url.substr(host.size());
  endpoint.port = endpoint.tls ? "443" : "80";
  if (const auto colon = host.rfind(':'); colon != kNone && !host.ends_with(']')) {
    endpoint.port = host.substr(colon + 1);
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  endpoint.host = bracketed ? host.substr(1, host.size() - 2) : host;

  const auto port = parse_integer(endpoint.port);
  const bool host_is_sound = !endpoint.host.empty() && endpoint.host.find_first_of(bracketed ? "[]" : "[]:") == kNone;
  return host_is_sound && port && *port >= 0 && *port <= 65535 ? std::optional(endpoint) : std::nullopt;
}

}  // namespace gangway::kube
