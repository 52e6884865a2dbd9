// The decisions of list-and-watch: given what the server said, what to tell the Sink and what to ask next. No I/O.
#pragma once

#include <chrono>
#include <optional>
#include <random>
#include <string>

#include "kube/client/line_splitter.h"
#include "kube/client/message.h"
#include "kube/client/sink.h"

namespace gangway::kube {

struct WatchTimings {
  // Each watch asks to last between this and twice this, and is given up `grace` after that.
  std::chrono::seconds length = std::chrono::minutes(5);
  Duration grace = std::chrono::seconds(5);
  // client-go's backoff. Up to as much again is added at random.
  Duration first_backoff = std::chrono::milliseconds(800);
  Duration longest_backoff = std::chrono::seconds(30);
  // An API server that is starting answers 404 for a moment. An API that was served counts as absent only after this.
  Duration absent_after = std::chrono::minutes(1);
  // How often to ask for an API that is not served, in case no one calls retry_now().
  Duration absent_poll = std::chrono::minutes(10);
};

struct WatchStep {
  enum class Verb { kList, kWatch };
  Verb verb = Verb::kList;
  std::string position;  // a list's continue token, or the resource version to watch from
  Duration delay{};
  std::string problem;  // what went wrong to bring us here, if anything
};

class WatchMachine {
 public:
  // etcd stores 1.5 MiB an object by default, and JSON's escapes can multiply that by six.
  static constexpr std::size_t kMaxEventBytes = std::size_t{32} << 20;

  WatchMachine(Sink& sink, WatchTimings timings, std::uint32_t seed);

  [[nodiscard]] const WatchStep& next() const { return next_; }

  void on_page(const Response& response, Instant now);

  // Returns how long to ask the watch to last.
  std::chrono::seconds start_watch(Instant now);
  // False if the watch should end.
  bool on_bytes(std::string_view bytes);
  void on_watch_end(const Response& response, Instant now);

  // The API may have been installed. True if a wait for that should be cut short.
  bool on_hint();

 private:
  bool on_event(std::string_view line);
  void on_not_found(const Response& response, Instant now);
  void back_off(WatchStep::Verb verb, std::string position, std::string problem, Instant now);

  // What is known of the watch in progress.
  struct Progress {
    Instant started;
    LineSplitter lines{kMaxEventBytes};
    JsonParser parser;
    bool had_events = false;
    std::optional<Response> error;
  };

  Sink& sink_;
  WatchTimings timings_;
  std::minstd_rand random_;
  WatchStep next_;
  Progress watch_;
  Duration backoff_{};
  Instant last_trouble_;
  bool absent_ = false;
  bool is_served_ = false;
  // When a list of an API that was served first got a 404.
  std::optional<Instant> missing_since_;
  std::optional<Duration> eager_delay_;  // set while the API is expected to appear
};

}  // namespace gangway::kube
