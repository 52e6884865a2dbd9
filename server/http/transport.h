// A non-blocking socket, with or without TLS. OpenSSL works on the socket itself: asio::ssl::stream would copy every
// byte twice more on its way through a pair of memory buffers.
#pragma once

#include <memory>
#include <span>
#include <string>

struct ssl_st;
struct ssl_ctx_st;

namespace gangway::server {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// With no certificate, so that every handshake fails.
TlsContext make_tls_context();
// Throws InputError, also if the key is not the certificate's.
TlsContext make_tls_context(const std::string& chain_pem, const std::string& key_pem);

class Transport {
 public:
  enum class State { kDone, kWantsRead, kWantsWrite, kClosed, kTlsError };
  struct Result {
    State state;
    std::size_t bytes = 0;
  };

  // Does not own `socket`. Plain if `tls` is null.
  Transport(int socket, const TlsContext& tls);

  [[nodiscard]] bool uses_tls() const { return tls_ != nullptr; }
  State handshake();
  Result read(std::span<char> into);
  Result write(std::span<const char> bytes);
  // Whether read() may have something to give although the socket has not.
  [[nodiscard]] bool has_buffered_input() const;

  // Tells the peer that nothing more will come, without waiting. After this, read() gives raw bytes.
  void finish_writing();

 private:
  State tls_state(int result);

  int socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace gangway::server
