#include "kube/client/connection.h"

#include <fmt/format.h>
#include <netinet/tcp.h>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "core/base/text.h"
#include "kube/client/endpoint.h"
#include "kube/client/tunnel.h"

namespace gangway::kube {

namespace asio = boost::asio;
namespace ssl = asio::ssl;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

class Route {
 public:
  Endpoint endpoint;
  std::string server_name;
  std::optional<Proxy> proxy;
  ssl::context tls{ssl::context::tls_client};
};

namespace {

constexpr auto kLongestIdle = std::chrono::seconds(60);  // the API server closes at 90 s
constexpr auto kStreamMustOpenIn = std::chrono::seconds(30);

// Notices a vanished server in a minute. Left alone, the kernel takes a quarter of an hour.
void probe_when_quiet(tcp::socket& socket) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(socket.native_handle(), level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// False if OpenSSL refuses the name.
bool expect_name(SSL* tls, std::string name) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), name.c_str()) == 1) return true;
  return SSL_set1_host(tls, name.c_str()) == 1 &&
         SSL_ctrl(tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) == 1;
}

// The bytes to and from the first hop, which is the server or a proxy. Those for an https proxy go inside TLS of its
// own.
class Hop {
 public:
  using executor_type = tcp::socket::executor_type;
  using lowest_layer_type = tcp::socket::lowest_layer_type;

  explicit Hop(const Executor& executor) : socket(executor) {}

  executor_type get_executor() { return socket.get_executor(); }
  lowest_layer_type& lowest_layer() { return socket.lowest_layer(); }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    return tls ? tls->async_read_some(buffers, std::forward<Token>(token))
               : socket.async_read_some(buffers, std::forward<Token>(token));
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return tls ? tls->async_write_some(buffers, std::forward<Token>(token))
               : socket.async_write_some(buffers, std::forward<Token>(token));
  }

  tcp::socket socket;
  std::unique_ptr<ssl::stream<tcp::socket&>> tls;
};

class SocketConnection : public Connection, public std::enable_shared_from_this<SocketConnection> {
 public:
  SocketConnection(const Executor& executor, std::shared_ptr<Route> route)
      : route_(std::move(route)), resolver_(executor), hop_(executor), timer_(executor) {}

  Task<Reply> exchange(const Request& request, std::string headers, Instant deadline, Stream* stream) override {
    const bool reused = hop_.socket.is_open();
    close_at(stream == nullptr ? deadline : std::min(deadline, Clock::now() + kStreamMustOpenIn));
    if (!reused) co_await connect();
    ReplyReader reader(stream == nullptr ? nullptr : stream->receive);
    auto state = ReplyReader::State::kNothingYet;
    if (!error_) {
      // A write can fail because the server has answered early, so read in any case.
      co_await write(serialize(request, headers));
      do {
        const std::size_t count = co_await read_some();
        if (error_ || closed_) break;
        const bool had_headers = state == ReplyReader::State::kBody;
        state = reader.feed({buffer_.data(), count});
        if (stream != nullptr && !had_headers && state == ReplyReader::State::kBody) close_at(deadline);
      } while (state != ReplyReader::State::kDone && state != ReplyReader::State::kFailed);
    }
    timer_.expires_at(Instant::max());
    Reply reply = reader.finish(error_ || closed_ ? trouble() : "", error_ == asio::error::eof);
    reply.found_closed = reused && !closed_ && state == ReplyReader::State::kNothingYet;
    if (!reader.keeps_alive()) close();
    idle_since_ = Clock::now();
    co_return reply;
  }

  bool is_reusable() override {
    char byte = 0;
    return !closed_ && Clock::now() - idle_since_ < kLongestIdle &&
           recv(hop_.socket.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
  }

  void close() override {
    closed_ = true;
    resolver_.cancel();
    error_code ignored;
    hop_.socket.close(ignored);
  }

 private:
  auto awaited() { return asio::redirect_error(asio::use_awaitable, error_); }

  void close_at(Instant deadline) {
    timer_.expires_at(deadline);
    timer_.async_wait([weak = weak_from_this()](error_code /*error*/) {
      const auto self = weak.lock();
      if (self && self->timer_.expiry() <= Clock::now()) self->close();
    });
  }

  Task<> connect() {
    const auto& proxy = route_->proxy;
    const Endpoint& first = proxy ? proxy->endpoint : route_->endpoint;
    is_at_proxy_ = proxy.has_value();
    const auto addresses =
        co_await resolver_.async_resolve(first.host, first.port, tcp::resolver::numeric_service, awaited());
    if (closed_) error_ = asio::error::timed_out;
    if (error_) co_return;
    co_await asio::async_connect(hop_.socket, addresses, awaited());
    if (!error_) hop_.socket.set_option(tcp::no_delay(true), error_);
    if (error_) co_return;
    probe_when_quiet(hop_.socket);
    if (proxy) co_await open_tunnel();
    if (error_) co_return;
    is_at_proxy_ = false;
    if (!route_->endpoint.tls) co_return;
    tls_ = std::make_unique<ssl::stream<Hop&>>(hop_, route_->tls);
    co_await shake_hands(tls_.get(), route_->server_name);
  }

  template <class Layer>
  Task<> shake_hands(ssl::stream<Layer>* tls, std::string name) {
    if (!expect_name(tls->native_handle(), std::move(name))) error_ = asio::error::invalid_argument;
    if (!error_) co_await tls->async_handshake(ssl::stream_base::client, awaited());
  }

  Task<> open_tunnel() {
    const Proxy& proxy = *route_->proxy;
    if (proxy.endpoint.tls) {
      hop_.tls = std::make_unique<ssl::stream<tcp::socket&>>(hop_.socket, route_->tls);
      co_await shake_hands(hop_.tls.get(), proxy.endpoint.host);
    }
    Tunnel tunnel(proxy, route_->endpoint);
    Tunnel::Step step = tunnel.begin();
    while (!error_ && !step.is_open && step.failure.empty()) {
      co_await write(std::move(step.send));
      if (error_) co_return;
      const std::size_t count = co_await read_some();
      step = tunnel.feed({buffer_.data(), count});
    }
    refusal_ = std::move(step.failure);
    if (!refusal_.empty()) error_ = asio::error::connection_refused;
  }

  Task<> write(std::string bytes) {
    if (tls_) {
      co_await asio::async_write(*tls_, asio::buffer(bytes), awaited());
    } else {
      co_await asio::async_write(hop_, asio::buffer(bytes), awaited());
    }
  }

  Task<std::size_t> read_some() {
    return tls_ ? tls_->async_read_some(asio::buffer(buffer_), awaited())
                : hop_.async_read_some(asio::buffer(buffer_), awaited());
  }

  [[nodiscard]] std::string serialize(const Request& request, std::string_view headers) const {
    std::string bytes =
        fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\nAccept: {}\r\n{}", request.method, route_->endpoint.prefix,
                    request.path, route_->endpoint.authority, request.accept, headers);
    if (!request.body.empty()) {
      bytes += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.content_type, request.body.size());
    }
    return bytes.append("\r\n").append(request.body);
  }

  std::string trouble() {
    const SSL* last_tls = tls_ ? tls_->native_handle() : hop_.tls ? hop_.tls->native_handle() : nullptr;
    const auto verdict = last_tls != nullptr ? SSL_get_verify_result(last_tls) : X509_V_OK;
    std::string cause = refusal_.empty() ? error_.message() : refusal_;
    if (closed_) {
      cause = "timed out";
    } else if (error_ == asio::error::eof || error_ == ssl::error::stream_truncated) {
      cause = "the connection was closed";
    } else if (verdict != X509_V_OK && error_.category() == asio::error::get_ssl_category()) {
      cause = fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
    }
    if (is_at_proxy_) return fmt::format("no way through the proxy {}: {}", route_->proxy->endpoint.authority, cause);
    return fmt::format("no answer from {}: {}", route_->endpoint.authority, cause);
  }

  std::shared_ptr<Route> route_;
  tcp::resolver resolver_;
  Hop hop_;
  std::unique_ptr<ssl::stream<Hop&>> tls_;
  asio::steady_timer timer_;
  std::array<char, 16384> buffer_{};  // one TLS record
  error_code error_;
  // Why the proxy made no tunnel.
  std::string refusal_;
  bool is_at_proxy_ = false;
  Instant idle_since_;
  bool closed_ = false;
};

void check(const error_code& error, std::string_view what) {
  if (error) throw InputError(fmt::format("cannot use {}: {}", what, error.message()));
}

}  // namespace

std::shared_ptr<Route> make_route(const Credentials& credentials, const TlsKeys& keys) {
  const auto endpoint = Endpoint::parse(credentials.server);
  if (!endpoint) throw InputError(fmt::format("\"{}\" is not an http or https URL", printable(credentials.server)));
  auto route = std::make_shared<Route>();
  route->endpoint = *endpoint;
  route->server_name = credentials.tls_server_name.empty() ? endpoint->host : credentials.tls_server_name;
  if (!credentials.proxy_url.empty()) route->proxy = Proxy::parse(credentials.proxy_url);
  if (!endpoint->tls && !(route->proxy && route->proxy->endpoint.tls)) return route;

  // As with kubectl, an https proxy is trusted by the same authority as the server.
  ssl::context& tls = route->tls;
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  // As in Go, any certificate that we were told to trust is a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls.native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
  tls.set_verify_mode(credentials.skip_tls_verify ? ssl::verify_none : ssl::verify_peer);
  error_code error;
  check(keys.ca_pem.empty() ? tls.set_default_verify_paths(error)
                            : tls.add_certificate_authority(asio::buffer(keys.ca_pem), error),
        "the cluster's certificate authority");
  if (!keys.certificate_pem.empty()) {
    check(tls.use_certificate_chain(asio::buffer(keys.certificate_pem), error), "the client certificate");
    check(tls.use_private_key(asio::buffer(keys.key_pem), ssl::context::pem, error), "the client key");
  }
  return route;
}

std::shared_ptr<Connection> Connection::make(const Executor& executor, std::shared_ptr<Route> route) {
  return std::make_shared<SocketConnection>(executor, std::move(route));
}

}  // namespace gangway::kube
