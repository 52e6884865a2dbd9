#include "server/http/connection.h"

#include <boost/asio/post.hpp>

#include "core/base/log.h"

namespace gangway::server {
namespace {

int status_of(Refusal refusal) {
  switch (refusal) {
    case Refusal::kBodyTooLarge:
      return 413;
    case Refusal::kHeadersTooLarge:
      return 431;
    case Refusal::kOverloaded:
      return 429;
    case Refusal::kTooSlow:
      return 408;
    default:
      return 400;
  }
}

}  // namespace

ServerConnection::ServerConnection(Socket socket, const TlsContext& tls, Commons& commons)
    : commons_(commons),
      socket_(std::move(socket)),
      transport_(socket_.native_handle(), tls),
      reader_(commons.options.limits),
      phase_(transport_.uses_tls() ? Phase::kHandshake : Phase::kIdle) {
  ++commons_.connections;
}

ServerConnection::~ServerConnection() {
  hold(0);
  --commons_.connections;
}

void ServerConnection::advance() {
  State state = socket_.is_open() ? State::kDone : State::kClosed;
  while (state == State::kDone && phase_ != Phase::kAnswering) state = step();
  if (state == State::kTlsError) commons_.count(Refusal::kTls);
  if (state != State::kWantsRead && state != State::kWantsWrite) return;
  socket_.async_wait(state == State::kWantsRead ? Socket::wait_read : Socket::wait_write,
                     [self = shared_from_this()](const boost::system::error_code& error) {
                       if (!error) self->advance();
                     });
}

Transport::State ServerConnection::step() {
  switch (phase_) {
    case Phase::kHandshake:
      return handshake();
    case Phase::kIdle:
    case Phase::kReading:
      return read();
    case Phase::kWriting:
      return write();
    case Phase::kDiscarding:
      return discard();
    case Phase::kAnswering:
      break;
  }
  return State::kClosed;
}

Transport::State ServerConnection::handshake() {
  const State state = transport_.handshake();
  if (state == State::kDone) enter(Phase::kIdle);
  return state;
}

Transport::State ServerConnection::read() {
  const auto [state, count] = transport_.read(reader_.space());
  return state == State::kDone ? parse(count) : state;
}

Transport::State ServerConnection::parse(std::size_t received) {
  reader_.parse(received);
  if (const auto refusal = reader_.refusal()) {
    refuse(*refusal, reader_.problem());
  } else if (!hold(reader_.request().body.size())) {
    refuse(Refusal::kOverloaded, "too many large requests at once");
  } else if (reader_.is_done()) {
    answer();
  } else {
    if (phase_ == Phase::kIdle && reader_.has_begun()) enter(Phase::kReading);
    // Waiting before the next read gives other connections their turn, and saves a read that would find nothing.
    if (!transport_.has_buffered_input()) return State::kWantsRead;
  }
  return State::kDone;
}

HttpResponse internal_error(const HttpRequest& request, const std::exception& error) {
  log::error("cannot answer a request", {{"path", request.path}, {"problem", error.what()}});
  return {.status = 500, .body = std::string("internal error: ") + error.what() + '\n'};
}

void ServerConnection::answer() {
  std::variant<HttpResponse, Later> outcome;
  try {
    outcome = commons_.options.handler(reader_.request());
  } catch (const std::exception& error) {
    outcome = internal_error(reader_.request(), error);
  }
  if (const auto* response = std::get_if<HttpResponse>(&outcome)) return send_answer(*response);
  enter(Phase::kAnswering);
  std::get<Later>(outcome)(
      [self = shared_from_this(), executor = socket_.get_executor()](HttpResponse response) mutable {
        boost::asio::post(executor, [self = std::move(self), response = std::move(response)] {
          self->send_answer(response);
          self->advance();
        });
      });
}

void ServerConnection::send_answer(const HttpResponse& response) {
  // A caller that is told to try again should be free to reach another replica.
  const bool stays = reader_.keeps_alive() && !commons_.draining && response.status != status_of(Refusal::kOverloaded);
  respond(response, stays ? Phase::kIdle : Phase::kDiscarding);
}

void ServerConnection::refuse(Refusal refusal, const std::string& problem) {
  commons_.count(refusal);
  respond({.status = status_of(refusal), .body = problem + '\n'}, Phase::kDiscarding);
}

void ServerConnection::respond(const HttpResponse& response, Phase then) {
  serialize(response, reader_.request().method, then == Phase::kIdle, output_);
  written_ = 0;
  after_writing_ = then;
  reader_.next();
  hold(0);
  enter(Phase::kWriting);
}

Transport::State ServerConnection::write() {
  const auto [state, count] = transport_.write(std::span(output_).subspan(written_));
  written_ += count;
  if (written_ < output_.size()) return state;
  output_.clear();
  if (output_.capacity() > RequestReader::kOwnBytes) output_.shrink_to_fit();
  enter(after_writing_);
  if (phase_ == Phase::kIdle) return parse(0);
  transport_.finish_writing();
  return State::kWantsRead;
}

// Closing a socket with unread input resets it, and the client loses the response. So the client closes first.
Transport::State ServerConnection::discard() {
  const State state = transport_.read(reader_.space()).state;
  return state == State::kDone ? State::kWantsRead : state;
}

bool ServerConnection::hold(std::size_t body_bytes) {
  const std::size_t wanted = body_bytes - std::min(body_bytes, RequestReader::kOwnBytes);
  if (wanted == held_bytes_) return true;
  const std::size_t change = wanted - std::exchange(held_bytes_, wanted);  // wraps around when it shrinks
  return (commons_.buffered_bytes += change) <= commons_.options.limits.buffered_bytes || wanted == 0;
}

void ServerConnection::enter(Phase phase) {
  phase_ = phase;
  phase_began_ = Clock::now();
  if (commons_.draining) commons_.last_call = phase_began_;
}

void ServerConnection::sweep(Clock::time_point now) {
  const Limits& limits = commons_.options.limits;
  if (!socket_.is_open() || phase_ == Phase::kAnswering) return;
  if (now - phase_began_ < (phase_ == Phase::kIdle ? limits.idle : limits.transfer)) return;
  if (phase_ == Phase::kReading) {
    refuse(Refusal::kTooSlow, "the request took too long to arrive");
    write();
  } else if (phase_ == Phase::kHandshake || phase_ == Phase::kWriting) {
    commons_.count(Refusal::kTooSlow);
  }
  close();
}

bool ServerConnection::is_idle_since(Clock::time_point time) const {
  boost::system::error_code ignored;
  return phase_ == Phase::kIdle && phase_began_ <= time && socket_.available(ignored) == 0;
}

void ServerConnection::close() {
  if (!socket_.is_open()) return;
  transport_.finish_writing();
  boost::system::error_code ignored;
  socket_.close(ignored);
}

}  // namespace gangway::server
