#include "kube/client/client.h"

#include <fmt/format.h>
#include <boost/asio/co_spawn.hpp>

#include <deque>

#include "kube/client/alarm.h"
#include "kube/client/connection.h"

namespace gangway::kube {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxAttempts = 10;  // as client-go
constexpr std::size_t kMaxIdleConnections = 64;

}  // namespace

class Client::State {
 public:
  State(Executor executor, Credentials credentials, ClientOptions options)
      : executor_(std::move(executor)),
        options_(std::move(options)),
        keyring_(std::move(credentials)),
        usual_headers_(fmt::format("User-Agent: {}\r\n{}", options_.user_agent, keyring_.credentials().as.headers())),
        route_keys_(keyring_.last_keys().tls),
        route_(make_route(keyring_.credentials(), route_keys_)) {}

  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const Credentials& credentials() const { return keyring_.credentials(); }

  static Task<Response> send(std::shared_ptr<State> self, Request request, Stream* stream) {
    const bool takes_turn = !request.urgent && stream == nullptr;
    if (takes_turn) co_await self->take_turn();
    Response response;
    try {
      response = co_await self->try_until_answered(request, stream);
    } catch (const InputError& error) {
      response.body = error.what();
    }
    if (takes_turn) self->end_turn();
    co_return response;
  }

 private:
  Task<> take_turn() {
    if (in_flight_ < options_.max_in_flight) {
      ++in_flight_;
      co_return;
    }
    const auto alarm = waiting_.emplace_back(std::make_shared<Alarm>(executor_));
    co_await alarm->sleep(std::chrono::years(100));
  }

  void end_turn() {
    if (waiting_.empty()) {
      --in_flight_;
      return;
    }
    waiting_.front()->ring();
    waiting_.pop_front();
  }

  Task<Response> try_until_answered(const Request& request, Stream* stream) {
    Keys keys = keyring_.keys(wall_clock());  // before the clock starts, as a plugin may be waiting for a person
    const auto deadline = Clock::now() + request.timeout;
    bool renewed = false;
    for (int attempts = 1;; ++attempts) {
      Reply reply = co_await attempt(request, keys, deadline, stream);
      const int status = reply.response.status;
      const Duration pause = reply.retry_after.value_or(std::chrono::seconds(0));
      const bool has_new_keys =
          status == kUnauthorized && !std::exchange(renewed, true) && keyring_.renew(keys, wall_clock());
      const bool told_to_wait = reply.retry_after && (status == kTooManyRequests || status >= 500);
      const bool worth_retrying = has_new_keys || told_to_wait || (reply.found_closed && request.method == "GET");
      if (!worth_retrying || stream != nullptr || attempts == kMaxAttempts || Clock::now() + pause >= deadline) {
        co_return std::move(reply.response);
      }
      Alarm alarm(executor_);
      co_await alarm.sleep(pause);
      keys = keyring_.keys(wall_clock());
    }
  }

  Task<Reply> attempt(const Request& request, const Keys& keys, Clock::time_point deadline, Stream* stream) {
    if (keys.tls != route_keys_) {
      route_ = make_route(credentials(), keys.tls);
      route_keys_ = keys.tls;
      idle_.clear();
    }
    const auto route = route_;
    const auto connection = stream == nullptr ? idle_or_new() : Connection::make(executor_, route);
    std::string headers = usual_headers_;
    if (!keys.token.empty()) headers += fmt::format("Authorization: Bearer {}\r\n", keys.token);

    const auto start = Clock::now();
    if (stream != nullptr) stream->interrupt = [connection] { connection->close(); };
    Reply reply = co_await connection->exchange(request, std::move(headers), deadline, stream);
    if (stream != nullptr) {
      stream->interrupt = nullptr;
    } else if (reply.response.status == 0) {
      idle_.clear();  // whatever broke this one has most likely broken them
    } else if (route == route_) {
      idle_.push_back(connection);
      if (idle_.size() > kMaxIdleConnections) idle_.pop_front();
    }
    if (options_.observer) {
      options_.observer(request, reply.response.status, std::chrono::round<Duration>(Clock::now() - start));
    }
    co_return reply;
  }

  std::shared_ptr<Connection> idle_or_new() {
    // What a burst left behind sinks to the front.
    while (idle_.size() > 1 && !idle_.front()->is_reusable()) idle_.pop_front();
    while (!idle_.empty()) {
      auto connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection->is_reusable()) return connection;
    }
    return Connection::make(executor_, route_);
  }

  Executor executor_;
  ClientOptions options_;
  Keyring keyring_;
  std::string usual_headers_;
  TlsKeys route_keys_;
  std::shared_ptr<Route> route_;
  std::deque<std::shared_ptr<Connection>> idle_;
  std::size_t in_flight_ = 0;
  std::deque<std::shared_ptr<Alarm>> waiting_;
};

Client::Client(Executor executor, Credentials credentials, ClientOptions options)
    : state_(std::make_shared<State>(std::move(executor), std::move(credentials), std::move(options))) {}

Task<Response> Client::send(Request request) const { return State::send(state_, std::move(request), nullptr); }

Task<Response> Client::stream(Request request, Stream& stream) const {
  return State::send(state_, std::move(request), &stream);
}

Executor Client::executor() const { return state_->executor(); }
const Credentials& Client::credentials() const { return state_->credentials(); }

void spawn(const Executor& executor, Task<> task) {
  boost::asio::co_spawn(executor, std::move(task), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

}  // namespace gangway::kube
