// Reads a connection's HTTP requests, one at a time, from bytes that arrive in pieces. No I/O. Its memory is reused.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "server/http/listener.h"

namespace gangway::server {

class RequestReader {
 public:
  // What a connection may keep for a body without counting towards Limits::buffered_bytes.
  static constexpr std::size_t kOwnBytes = 64 << 10;

  explicit RequestReader(const Limits& limits);
  ~RequestReader();

  // Receive into space(), then say how much came. parse(0) takes up what followed the last request.
  std::span<char> space();
  void parse(std::size_t received);

  [[nodiscard]] bool has_begun() const;
  [[nodiscard]] bool is_done() const;
  [[nodiscard]] std::optional<Refusal> refusal() const;
  // Says what is wrong, for the client.
  [[nodiscard]] std::string problem() const;

  // So far, if it is not done.
  [[nodiscard]] HttpRequest request() const;
  [[nodiscard]] bool keeps_alive() const;

  // Forgets this request.
  void next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Replaces the content of `out`. The answer to a HEAD has no body.
void serialize(const HttpResponse& response, std::string_view method, bool keep_alive, std::string& out);

}  // namespace gangway::server
