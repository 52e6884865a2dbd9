// A blocking connection to a port on loopback, for sending exactly the bytes that a test chooses.
#pragma once

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <stdexcept>
#include <string>

namespace gangway::testing {

class RawClient {
 public:
  RawClient(std::uint16_t port, bool tls) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    connected_ = connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    if (!connected_ || !tls) return;
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    tls_.reset(SSL_new(context_.get()));
    SSL_set_fd(tls_.get(), socket_);
    connected_ = SSL_connect(tls_.get()) == 1;
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  [[nodiscard]] bool connected() const { return connected_; }

  bool send(std::string_view bytes) {
    const auto count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                            : ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return count == static_cast<ssize_t>(bytes.size());
  }

  // The next response with its headers, or what came of it before the connection ended.
  std::string response() {
    std::string text;
    while (!text.ends_with("\r\n\r\n")) {
      if (!receive(text, 1)) return text;
    }
    const std::string_view key = "Content-Length: ";
    const std::size_t total = text.size() + std::stoul(text.substr(text.find(key) + key.size()));
    while (text.size() < total && receive(text, total - text.size())) {
    }
    return text;
  }

  std::string ask(std::string_view request) { return send(request) ? response() : ""; }

 private:
  bool receive(std::string& text, std::size_t most) {
    std::string piece(std::min<std::size_t>(most, 65536), '\0');
    errno = 0;
    const auto count = tls_ ? SSL_read(tls_.get(), piece.data(), static_cast<int>(piece.size()))
                            : recv(socket_, piece.data(), piece.size(), 0);
    if (count <= 0 && errno == EAGAIN) throw std::runtime_error("the server neither answered nor closed");
    if (count > 0) text.append(piece, 0, static_cast<std::size_t>(count));
    return count > 0;
  }

  int socket_;
  bool connected_ = false;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_{SSL_CTX_new(TLS_client_method()), &SSL_CTX_free};
  std::unique_ptr<SSL, void (*)(SSL*)> tls_{nullptr, &SSL_free};
};

}  // namespace gangway::testing
