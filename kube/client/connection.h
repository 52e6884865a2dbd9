// One connection to the API server, carrying one request at a time. Only Client uses it.
#pragma once

#include <chrono>
#include <memory>

#include "kube/client/client.h"
#include "kube/client/keyring.h"
#include "kube/client/reply_reader.h"

namespace gangway::kube {

// Where connections go and whom they trust. Shared by all that were made with the same keys.
class Route;
// Throws InputError if the URL, a certificate or the key cannot be read.
std::shared_ptr<Route> make_route(const Credentials& credentials, const TlsKeys& keys);

class Connection {
 public:
  static std::shared_ptr<Connection> make(const Executor& executor, std::shared_ptr<Route> route);
  virtual ~Connection() = default;

  // Connects if need be. With a `stream`, a good response's body goes there. `headers` are whole lines.
  virtual Task<Reply> exchange(const Request& request, std::string headers, Instant deadline, Stream* stream) = 0;
  // Whether it is open, was used lately, and has heard nothing since.
  [[nodiscard]] virtual bool is_reusable() = 0;
  virtual void close() = 0;
};

}  // namespace gangway::kube
