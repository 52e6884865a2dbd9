// An HTTP/1.1 server, with or without TLS, on threads of its own. It serves from construction until it has drained or
// is destroyed. All methods are safe from any thread but its own.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/time.h"

namespace gangway::server {

// Valid until it is answered.
struct HttpRequest {
  std::string_view method;
  std::string_view path;  // without the query
  std::string_view content_type;
  std::string_view body;
  std::string_view host;
};

struct HttpResponse {
  int status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";  // a literal
  std::string body;
  std::string_view headers;  // a literal, with "\r\n" before each
};

// To be called once, on any thread. Dropping it closes the connection.
using Reply = std::function<void(HttpResponse)>;
// A handler's way to answer later. It is called at once.
using Later = std::function<void(Reply)>;

// Runs on the listener's threads, so it must not wait for anything. An exception becomes a 500.
using Handler = std::function<std::variant<HttpResponse, Later>(const HttpRequest&)>;
// Logs it too.
HttpResponse internal_error(const HttpRequest& request, const std::exception& error);

struct Limits {
  // The API server takes objects of 3 MiB, and a review can hold two. controller-runtime allows the same.
  std::size_t body_bytes = std::size_t{7} << 20;
  std::uint32_t header_bytes = 16 << 10;
  std::size_t connections = 1000;
  // The bodies of all unfinished requests together, beyond the first 64 KiB of each.
  std::size_t buffered_bytes = std::size_t{64} << 20;
  // For a handshake, for a request from its first byte, and for the client to take a response.
  Duration transfer = std::chrono::seconds(10);
  // Longer than the API server's 90 s, so that it closes first: it does not retry a call that meets a closed
  // connection.
  Duration idle = std::chrono::seconds(120);
};

enum class Refusal { kBodyTooLarge, kHeadersTooLarge, kTooManyConnections, kOverloaded, kTooSlow, kMalformed, kTls };
constexpr std::size_t kRefusalCount = 7;
// For a metric's label, such as body_too_large.
std::string_view name_of(Refusal refusal);

struct ListenerOptions {
  std::string address;  // HOST:PORT, [IPV6]:PORT, or :PORT for every address. Port 0 takes a free one
  bool tls = false;     // handshakes fail until use_certificate() is called
  unsigned threads = 1;
  Limits limits;
  Handler handler;
  std::function<void(Refusal)> on_refusal;  // called on the listener's threads
};

struct DrainTimings {
  // New connections keep coming until every node has heard that the pod is going.
  Duration delay = std::chrono::seconds(10);
  // After the delay, wait for this long without a request...
  Duration quiet = std::chrono::seconds(1);
  // ...but no longer than this.
  Duration patience = std::chrono::seconds(10);
};

class Listener {
 public:
  // Throws InputError if it cannot listen on the address.
  explicit Listener(ListenerOptions options);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  // Drops whatever is still open.
  ~Listener();

  [[nodiscard]] std::uint16_t port() const;

  // For new connections; open ones keep theirs. Throws InputError, and then the last good pair stays in use.
  void use_certificate(const std::string& chain_pem, const std::string& key_pem);

  // Returns at once. From now on every response asks the client to close its connection. After the delay and a quiet
  // spell, stops accepting, finishes the calls in flight, closes idle connections, and calls `done` on one of the
  // listener's threads: at the latest after delay + patience + twice Limits::transfer. Only the first call counts.
  void drain(DrainTimings timings, std::function<void()> done);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway::server
