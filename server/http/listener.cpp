#include "server/http/listener.h"

#include <fmt/format.h>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

#include "core/base/json_view.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "kube/client/endpoint.h"
#include "server/http/connection.h"

namespace gangway::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

// One thread, and the connections that it serves.
class Worker {
 public:
  explicit Worker(const Limits& limits)
      : sweep_every_(std::min({Duration(1s), limits.transfer / 4, limits.idle / 4})) {}

  asio::io_context& io() { return io_; }

  void start() {
    sweep();
    thread_ = std::thread([this] { run(); });
  }

  void stop() {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  // In a `crowded` house it takes the place of the one that has been idle longest, so that idlers lock nobody out.
  void adopt(std::shared_ptr<ServerConnection> connection, bool crowded) {
    asio::post(io_, [this, connection = std::move(connection), crowded] {
      if (crowded && !close_idlest()) return;
      connections_.push_back(connection);
      connection->advance();
    });
  }

  // Closes its connections once all have been idle since `time`, or, if `regardless`, now.
  void close_all(Clock::time_point time, bool regardless) {
    asio::post(io_, [this, time, regardless] {
      const auto open = open_connections();
      if (!regardless && !std::ranges::all_of(open, [&](const auto& each) { return each->is_idle_since(time); }))
        return;
      for (const auto& each : open) each->close();
    });
  }

 private:
  void run() {
    // OpenSSL writes without MSG_NOSIGNAL.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    io_.run();
  }

  std::vector<std::shared_ptr<ServerConnection>> open_connections() {
    std::erase_if(connections_, [](const auto& each) { return each.expired(); });
    return {connections_.begin(), connections_.end()};
  }

  bool close_idlest() {
    auto open = open_connections();
    std::ranges::sort(open, {}, &ServerConnection::phase_began);
    const auto idlest = std::ranges::find_if(open, [](const auto& each) { return each->is_idle_since(Clock::now()); });
    if (idlest != open.end()) (*idlest)->close();
    return idlest != open.end();
  }

  void sweep() {
    const auto now = Clock::now();
    for (const auto& each : open_connections()) each->sweep(now);
    timer_.expires_after(sweep_every_);
    timer_.async_wait([this](error_code /*error*/) { sweep(); });
  }

  Duration sweep_every_;
  asio::io_context io_{1};
  asio::steady_timer timer_{io_};
  std::vector<std::weak_ptr<ServerConnection>> connections_;
  std::thread thread_;
};

void listen_on(tcp::acceptor& acceptor, const tcp::endpoint& endpoint, error_code& error) {
  acceptor.close(error);
  acceptor.open(endpoint.protocol(), error);
  if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
  if (!error && endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false), error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
  if (!error) acceptor.non_blocking(true, error);
}

tcp::acceptor open_acceptor(asio::io_context& io, const std::string& address) {
  const bool everywhere = address.starts_with(':');
  const auto parts = kube::Endpoint::parse(everywhere ? "[::]" + address : address);
  if (!parts || !address.ends_with(':' + parts->port)) {
    throw InputError(fmt::format("cannot listen on \"{}\": expected HOST:PORT", printable(address)));
  }
  error_code error;
  tcp::acceptor acceptor(io);
  const auto found = tcp::resolver(io).resolve(parts->host, parts->port, tcp::resolver::numeric_service, error);
  if (!error) {
    const tcp::endpoint endpoint = *found.begin();
    listen_on(acceptor, endpoint, error);
    // A node may have no IPv6.
    if (error && everywhere) listen_on(acceptor, {tcp::v4(), endpoint.port()}, error);
  }
  if (error) throw InputError(fmt::format("cannot listen on {}: {}", printable(address), error.message()));
  return acceptor;
}

std::deque<Worker> make_workers(const ListenerOptions& options) {
  std::deque<Worker> workers;
  while (workers.size() < std::max(options.threads, 1U)) workers.emplace_back(options.limits);
  return workers;
}

}  // namespace

// The first worker's thread also accepts and drains.
class Listener::State {
 public:
  explicit State(ListenerOptions options)
      : commons_{.options = std::move(options)},
        tls_(commons_.options.tls ? make_tls_context() : nullptr),
        workers_(make_workers(commons_.options)),
        acceptor_(open_acceptor(home(), commons_.options.address)),
        port_(acceptor_.local_endpoint().port()) {
    accept();
    for (Worker& worker : workers_) worker.start();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    for (Worker& worker : workers_) worker.stop();
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }

  void use(TlsContext tls) {
    const std::scoped_lock lock(tls_mutex_);
    tls_ = std::move(tls);
  }

  void drain(DrainTimings timings, std::function<void()> done) {
    if (commons_.draining.exchange(true)) return;
    commons_.last_call = Clock::now();
    asio::post(home(), [this, timings, done = std::move(done)] {
      go_on_draining(timings, Clock::now() + timings.delay, done);
    });
  }

 private:
  asio::io_context& home() { return workers_.front().io(); }

  TlsContext tls() {
    const std::scoped_lock lock(tls_mutex_);
    return tls_;
  }

  void accept() {
    if (!acceptor_.is_open()) return;
    if (const error_code error = accept_waiting(); error && error != asio::error::would_block) {
      // Most likely out of descriptors.
      if (std::exchange(accept_error_, error) != error) log::error("cannot accept", {{"problem", error.message()}});
      accept_timer_.expires_after(100ms);
      accept_timer_.async_wait([this](error_code /*error*/) { accept(); });
      return;
    }
    acceptor_.async_wait(tcp::acceptor::wait_read, [this](error_code /*error*/) { accept(); });
  }

  // Stops after a batch, so that a flood of connections cannot starve the open ones.
  error_code accept_waiting() {
    error_code error;
    for (int batch = 0; batch < 64; ++batch) {
      Worker& worker = workers_[accepted_ % workers_.size()];
      Socket socket(worker.io());
      if (acceptor_.accept(socket, error); error) break;
      const bool crowded = commons_.connections >= commons_.options.limits.connections;
      if (crowded) commons_.count(Refusal::kTooManyConnections);
      ++accepted_;
      socket.non_blocking(true, error);
      if (!error) socket.set_option(tcp::no_delay(true), error);
      if (!error) worker.adopt(std::make_shared<ServerConnection>(std::move(socket), tls(), commons_), crowded);
    }
    return error;
  }

  void go_on_draining(const DrainTimings& timings, Clock::time_point delay_ends, const std::function<void()>& done) {
    const auto now = Clock::now();
    const auto patience_ends = delay_ends + timings.patience;
    const bool is_quiet = now - commons_.last_call.load() >= timings.quiet;
    if (acceptor_.is_open() && now >= delay_ends && (is_quiet || now >= patience_ends)) {
      accept_waiting();
      acceptor_.close();
    }
    if (!acceptor_.is_open()) {
      if (commons_.connections == 0) return done();
      const bool overdue = now >= patience_ends + 2 * commons_.options.limits.transfer;
      for (Worker& worker : workers_) worker.close_all(now - timings.quiet, overdue);
    }
    drain_timer_.expires_after(20ms);
    drain_timer_.async_wait([=, this](error_code /*error*/) { go_on_draining(timings, delay_ends, done); });
  }

  Commons commons_;
  std::mutex tls_mutex_;
  TlsContext tls_;
  std::deque<Worker> workers_;
  tcp::acceptor acceptor_;
  std::uint16_t port_;
  asio::steady_timer accept_timer_{home()};
  asio::steady_timer drain_timer_{home()};
  std::size_t accepted_ = 0;
  error_code accept_error_;
};

std::string_view name_of(Refusal refusal) {
  constexpr std::array<std::string_view, kRefusalCount> kNames{
      "body_too_large", "headers_too_large", "too_many_connections", "overloaded", "too_slow", "malformed", "tls"};
  return kNames.at(static_cast<std::size_t>(refusal));
}

Listener::Listener(ListenerOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Listener::~Listener() = default;

std::uint16_t Listener::port() const { return state_->port(); }

void Listener::use_certificate(const std::string& chain_pem, const std::string& key_pem) {
  state_->use(make_tls_context(chain_pem, key_pem));
}

void Listener::drain(DrainTimings timings, std::function<void()> done) { state_->drain(timings, std::move(done)); }

}  // namespace gangway::server
