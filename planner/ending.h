// What is stored of the status of a pod that is being stopped. The webhook decides this in each such write, so that an
// engine never sees the exit code of a step that was cut short.
#pragma once

#include <string>

#include "model/pod.h"

namespace gangway {

struct Ending {
  enum class Kind : std::uint8_t {
    kAsWritten,
    // The phase and the containers stay as they are stored.
    kUnchanged,
    kSucceeded,
    // As kUnchanged, but Pending and with a note that it has ended. planner/requeue.h goes on from there.
    kHidden,
    kFailed,
  };

  Kind kind = Kind::kAsWritten;
  // For kHidden and kFailed: why it was stopped.
  std::string message;
};

struct StatusWrite {
  // The pod before and after the write.
  const Pod& stored;
  const Pod& written;
  const Policy& policy;
  // It is a step of a run that is known, and one that can be repeated.
  bool can_run_again = false;
  // It has started, and all of its group with it.
  bool all_started = false;
};

Ending decide_ending(const StatusWrite& write);

// The stop_message of a pod that Gangway, Kueue or Kubernetes has stopped. Empty for any other pod.
std::string why_stopped(const Pod& pod, const Policy& policy, bool all_started);

}  // namespace gangway
