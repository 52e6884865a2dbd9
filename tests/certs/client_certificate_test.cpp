// The API client's side of mutual TLS. It is here because kube/ cannot make certificates.

#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "certs/x509.h"
#include "tests/catch.h"
#include "tests/kube/client/fakes/server.h"

namespace gangway::certs {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

kube::Task<bool> accept_trusted_client(tcp::acceptor& acceptor, asio::ssl::context& tls) {
  asio::ssl::stream<tcp::socket> stream(acceptor.get_executor(), tls);
  co_await acceptor.async_accept(stream.next_layer(), asio::use_awaitable);
  co_await stream.async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
  co_return SSL_get0_peer_certificate(stream.native_handle()) != nullptr;
}

TEST_CASE_METHOD(testing::FakeServer, "the client presents its certificate if it has one") {
  const KeyPair ca = make_ca(wall_clock(), 1h);
  const KeyPair server = make_leaf(ca, {"127.0.0.1"}, wall_clock(), 1h);
  const KeyPair user = make_leaf(ca, {"user"}, wall_clock(), 1h);
  asio::ssl::context tls(asio::ssl::context::tls_server);
  tls.use_certificate_chain(asio::buffer(server.certificate.pem));
  tls.use_private_key(asio::buffer(server.key_pem), asio::ssl::context::pem);
  tls.add_certificate_authority(asio::buffer(ca.certificate.pem));
  tls.set_verify_mode(asio::ssl::verify_peer);
  SSL_CTX_set_purpose(tls.native_handle(), X509_PURPOSE_ANY);
  tcp::acceptor acceptor(executor(), {asio::ip::address_v4::loopback(), 0});

  kube::Credentials given{.server = "https://127.0.0.1:" + std::to_string(acceptor.local_endpoint().port()),
                          .ca_pem = ca.certificate.pem};
  const bool has_one = GENERATE(true, false);
  if (has_one) {
    given.certificate_pem = user.certificate.pem;
    given.key_pem = ca.key_pem;
    CHECK_THROWS_WITH(kube::Client(executor(), given), Contains("cannot use the client key"));
    given.key_pem = user.key_pem;
  }
  std::optional<kube::Response> response;
  kube::spawn(executor(), into(response, kube::Client(executor(), given).send(kube::get("/"))));
  CHECK(run(accept_trusted_client(acceptor, tls)) == has_one);
}

}  // namespace
}  // namespace gangway::certs
