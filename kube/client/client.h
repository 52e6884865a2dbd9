// An HTTP/1.1 client for the API server. Network and HTTP faults are values, never exceptions.
//
// A Client is a handle: copies share one pool of connections. Use it, like everything in kube/, only from its
// executor's one thread, and destroy it before the io_context. An idle Client does not keep run() from returning.
#pragma once

#include <functional>
#include <memory>
#include <utility>  // Boost 1.81's awaitable.hpp forgets it

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include "kube/client/credentials.h"
#include "kube/client/message.h"

namespace gangway::kube {

using Executor = boost::asio::any_io_executor;
template <class T = void>
using Task = boost::asio::awaitable<T>;

struct ClientOptions {
  std::string user_agent = "gangway";
  // Further requests wait their turn, in order. Streams and urgent requests do not count.
  std::size_t max_in_flight = 64;
  // Called for every attempt, retries and streams included.
  std::function<void(const Request&, int status, Duration took)> observer;
};

// The receiving end of a response that goes on arriving.
struct Stream {
  // Called with no bytes when a good status arrives, then with each piece of the body. False ends the stream.
  std::function<bool(std::string_view)> receive;
  // Set by the client while the stream is open. Calling it ends the stream from outside.
  std::function<void()> interrupt;
};

class Client {
 public:
  // Throws InputError if the server's URL or the certificates cannot be read. Does not connect yet.
  Client(Executor executor, Credentials credentials, ClientOptions options = {});

  // Tries again after a Retry-After, after a 401 if the credentials have changed, and when a GET meets a connection
  // that has just closed.
  [[nodiscard]] Task<Response> send(Request request) const;
  // On a connection of its own, with no retry. The result has a body only on failure. A stream that breaks after a
  // good status keeps that status.
  [[nodiscard]] Task<Response> stream(Request request, Stream& stream) const;

  [[nodiscard]] Executor executor() const;
  [[nodiscard]] const Credentials& credentials() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

// Starts `task` and does not wait for it. An exception that escapes it is thrown from io_context::run().
void spawn(const Executor& executor, Task<> task);

}  // namespace gangway::kube
