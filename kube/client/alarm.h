// A sleep that can be cut short. For one sleeper, on one thread.
#pragma once

#include <utility>

#include <boost/asio/steady_timer.hpp>

#include "kube/client/client.h"

namespace gangway::kube {

class Alarm {
 public:
  explicit Alarm(const Executor& executor) : timer_(executor) {}

  // Always lets other work run, even for no time.
  [[nodiscard]] Task<> sleep(Duration duration);
  // Ends the current sleep, or else the next one.
  void ring();

 private:
  boost::asio::steady_timer timer_;
  bool rung_ = false;
};

}  // namespace gangway::kube
