// Asks a proxy for a connection to the API server: by HTTP's CONNECT, or by SOCKS 5 (RFCs 1928 and 1929). No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kube/client/proxy.h"

namespace gangway::kube {

class Tunnel {
 public:
  // Unless it is open or has failed, the caller sends `send`, reads more, and feeds that.
  struct Step {
    std::string send;
    bool is_open = false;
    std::string failure;
    bool operator==(const Step&) const = default;
  };

  Tunnel(Proxy proxy, Endpoint server) : proxy_(std::move(proxy)), server_(std::move(server)) {}

  Step begin();
  Step feed(std::string_view bytes);

 private:
  enum class Awaiting : std::uint8_t { kHttpStatus, kSocksMethod, kSocksLogin, kSocksConnection };

  Step read_http_status();
  Step read_socks_method();
  Step read_socks_login();
  Step read_socks_connection();
  Step ask_for_socks_connection();
  Step ask(Awaiting answer, std::string question);

  Proxy proxy_;
  Endpoint server_;
  Awaiting awaiting_ = Awaiting::kHttpStatus;
  std::string answer_;
};

}  // namespace gangway::kube
