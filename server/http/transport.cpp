#include "server/http/transport.h"

#include <sys/socket.h>
#include <boost/asio/ssl/context.hpp>

#include "core/base/json_view.h"

namespace gangway::server {
namespace {

namespace ssl = boost::asio::ssl;
using State = Transport::State;

std::shared_ptr<ssl::context> configured_context() {
  auto context = std::make_shared<ssl::context>(ssl::context::tls_server);
  SSL_CTX* native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // Go's client does not resume sessions, and often closes without notice. HTTP's own framing shows a cut message.
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(native, 0);
  // One system call for a record, where the default takes two.
  SSL_CTX_set_read_ahead(native, 1);
  // Fail on an encrypted key. The default asks the terminal.
  context->set_password_callback(
      [](std::size_t /*size*/, ssl::context::password_purpose /*why*/) { return std::string(); });
  return context;
}

Transport::Result plain_result(ssize_t count, State if_blocked) {
  if (count > 0) return {State::kDone, static_cast<std::size_t>(count)};
  return {count < 0 && (errno == EAGAIN || errno == EINTR) ? if_blocked : State::kClosed};
}

}  // namespace

TlsContext make_tls_context() {
  const auto context = configured_context();
  return {context, context->native_handle()};
}

TlsContext make_tls_context(const std::string& chain_pem, const std::string& key_pem) {
  const auto context = configured_context();
  boost::system::error_code error;
  if (context->use_certificate_chain(boost::asio::buffer(chain_pem), error); error) {
    throw InputError("cannot use the certificate: " + error.message());
  }
  if (context->use_private_key(boost::asio::buffer(key_pem), ssl::context::pem, error); error) {
    throw InputError("cannot use the key: " + error.message());
  }
  if (SSL_CTX_check_private_key(context->native_handle()) != 1) throw InputError("the key is not the certificate's");
  return {context, context->native_handle()};
}

Transport::Transport(int socket, const TlsContext& tls)
    : socket_(socket), tls_(tls ? SSL_new(tls.get()) : nullptr, &SSL_free) {
  if (tls && (!tls_ || SSL_set_fd(tls_.get(), socket) != 1)) throw std::bad_alloc();
}

State Transport::handshake() { return tls_state(SSL_accept(tls_.get())); }

Transport::Result Transport::read(std::span<char> into) {
  if (!tls_) return plain_result(recv(socket_, into.data(), into.size(), 0), State::kWantsRead);
  std::size_t count = 0;
  const State state = tls_state(SSL_read_ex(tls_.get(), into.data(), into.size(), &count));
  return {state, count};
}

Transport::Result Transport::write(std::span<const char> bytes) {
  if (!tls_) return plain_result(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), State::kWantsWrite);
  std::size_t count = 0;
  const State state = tls_state(SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &count));
  return {state, count};
}

bool Transport::has_buffered_input() const { return tls_ && SSL_has_pending(tls_.get()) == 1; }

void Transport::finish_writing() {
  if (tls_) SSL_shutdown(tls_.get());
  ERR_clear_error();
  tls_.reset();
  shutdown(socket_, SHUT_WR);
}

State Transport::tls_state(int result) {
  if (result == 1) return State::kDone;
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return State::kWantsRead;
  if (error == SSL_ERROR_WANT_WRITE) return State::kWantsWrite;
  ERR_clear_error();  // the queue is the thread's, and would be held against the next connection
  return error == SSL_ERROR_SSL ? State::kTlsError : State::kClosed;
}

}  // namespace gangway::server
