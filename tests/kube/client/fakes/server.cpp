#include "tests/kube/client/fakes/server.h"

#include <fmt/format.h>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

namespace gangway::testing {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

void Call::answer(int status, std::string_view content, std::string_view more_headers) const {
  write(fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n{}\r\n{}", status, content.size(), more_headers, content));
}

void Call::begin_stream() const { write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); }
void Call::send_chunk(std::string_view bytes) const { write(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes)); }

class FakeServer::State {
 public:
  asio::io_context io;
  tcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  std::uint16_t port = acceptor.local_endpoint().port();

  kube::Task<> accept(FakeServer& server) {
    error_code error;
    for (int number = 1;; ++number) {
      const auto socket = std::make_shared<tcp::socket>(io);
      co_await acceptor.async_accept(*socket, asio::redirect_error(asio::use_awaitable, error));
      if (error) co_return;
      socket->set_option(tcp::no_delay(true));
      kube::spawn(io.get_executor(), serve(server, socket, number));
    }
  }

 private:
  static Call call_on(const std::weak_ptr<tcp::socket>& weak) {
    return {.write =
                [weak](std::string_view bytes) {
                  error_code ignored;
                  if (const auto socket = weak.lock()) asio::write(*socket, asio::buffer(bytes), ignored);
                },
            .hang_up =
                [weak] {
                  if (const auto socket = weak.lock()) socket->close();
                }};
  }

  static kube::Task<> serve(FakeServer& server, std::shared_ptr<tcp::socket> socket, int number) {
    boost::beast::flat_buffer buffer;
    error_code error;
    while (true) {
      http::request<http::string_body> request;
      co_await http::async_read(*socket, buffer, request, asio::redirect_error(asio::use_awaitable, error));
      if (error) co_return;
      Call call = call_on(socket);
      call.method = request.method_string();
      call.target = request.target();
      for (const auto& field : request) call.headers.emplace(field.name_string(), field.value());
      call.body = request.body();
      call.connection = number;
      server.calls.push_back(call);
      if (server.on_call) server.on_call(call);
    }
  }
};

FakeServer::FakeServer() : state_(std::make_unique<State>()) { kube::spawn(executor(), state_->accept(*this)); }
FakeServer::~FakeServer() = default;

kube::Executor FakeServer::executor() const { return state_->io.get_executor(); }
kube::Credentials FakeServer::credentials() const {
  return {.server = fmt::format("http://127.0.0.1:{}", state_->port)};
}
kube::Client FakeServer::client(kube::ClientOptions options) const {
  return {executor(), credentials(), std::move(options)};
}

void FakeServer::run_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the condition never came true");
    state_->io.restart();
    state_->io.run_one_for(10ms);
  }
}

Call FakeServer::call(std::size_t number) {
  run_until([&] { return calls.size() >= number; });
  return calls[number - 1];
}

void FakeServer::settle() {
  state_->io.restart();
  while (state_->io.run_one_for(50ms) > 0) {
  }
}

}  // namespace gangway::testing
