// A scriptable HTTP server on loopback, which shares one thread with the code under test.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/client/client.h"

namespace gangway::testing {

// A request, which may be answered now, later or never.
struct Call {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;
  std::string body;
  int connection = 0;  // counted from 1

  std::function<void(std::string_view)> write;
  std::function<void()> hang_up;

  [[nodiscard]] bool has(std::string_view text) const { return target.find(text) != std::string::npos; }
  // `more_headers` are whole lines.
  void answer(int status, std::string_view content, std::string_view more_headers = "") const;
  void begin_stream() const;
  void send_chunk(std::string_view bytes) const;
  void end_stream() const { send_chunk(""); }
};

class FakeServer {
 public:
  FakeServer();
  ~FakeServer();

  std::function<void(const Call&)> on_call;
  std::vector<Call> calls;

  [[nodiscard]] kube::Executor executor() const;
  [[nodiscard]] kube::Credentials credentials() const;
  [[nodiscard]] kube::Client client(kube::ClientOptions options = {}) const;

  // Throws if that takes a minute.
  void run_until(const std::function<bool()>& condition);
  // Runs until there have been `number` calls, and returns the last of those.
  Call call(std::size_t number);
  // Runs until whatever is on its way over loopback has been dealt with.
  void settle();

  template <class T>
  T run(kube::Task<T> task) {
    std::optional<T> result;
    kube::spawn(executor(), into(result, std::move(task)));
    run_until([&] { return result.has_value(); });
    return std::move(result).value();
  }

  template <class T>
  static kube::Task<> into(std::optional<T>& result, kube::Task<T> task) {
    result = co_await std::move(task);
  }

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gangway::testing
