// One client of a Listener: handshake, then request and response in turn. It has no timer: its thread calls sweep().
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "server/http/listener.h"
#include "server/http/request_reader.h"
#include "server/http/transport.h"

namespace gangway::server {

using Clock = std::chrono::steady_clock;
// Naming the executor's type saves a virtual call and a copy on every operation.
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

// What the connections of one listener share, across its threads.
struct Commons {
  ListenerOptions options;
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> buffered_bytes = 0;
  std::atomic<bool> draining = false;
  std::atomic<Clock::time_point> last_call;  // kept only while draining

  void count(Refusal refusal) const {
    if (options.on_refusal) options.on_refusal(refusal);
  }
};

// Lives as long as it waits on its socket, or for a Reply.
class ServerConnection : public std::enable_shared_from_this<ServerConnection> {
 public:
  ServerConnection(Socket socket, const TlsContext& tls, Commons& commons);
  ServerConnection(const ServerConnection&) = delete;
  ServerConnection& operator=(const ServerConnection&) = delete;
  ~ServerConnection();

  // Does all that can be done without waiting, then waits.
  void advance();
  // Closes the connection if it is past its deadline.
  void sweep(Clock::time_point now);
  // Whether it has been between requests since `time`, with nothing waiting to be read.
  [[nodiscard]] bool is_idle_since(Clock::time_point time) const;
  [[nodiscard]] Clock::time_point phase_began() const { return phase_began_; }
  void close();

 private:
  enum class Phase { kHandshake, kIdle, kReading, kAnswering, kWriting, kDiscarding };
  using State = Transport::State;

  State step();
  State handshake();
  State read();
  State write();
  State discard();

  State parse(std::size_t received);
  void answer();
  void send_answer(const HttpResponse& response);
  void respond(const HttpResponse& response, Phase then);
  void refuse(Refusal refusal, const std::string& problem);
  bool hold(std::size_t body_bytes);
  void enter(Phase phase);

  Commons& commons_;
  Socket socket_;
  Transport transport_;
  RequestReader reader_;
  std::string output_;
  std::size_t written_ = 0;
  std::size_t held_bytes_ = 0;
  Phase phase_;
  Phase after_writing_ = Phase::kIdle;
  Clock::time_point phase_began_ = Clock::now();
};

}  // namespace gangway::server
