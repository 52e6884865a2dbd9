// How an attempt at a step has ended. The webhook decides this in each write of a pod's status that may follow a stop,
// so that an engine never sees the exit code of a step that was cut short. There are two rules:
//
// - A step has succeeded only if its work ended by itself before any stop began, whoever began that stop.
// - A pod that fails, though none of its containers has failed by itself, was disrupted.
//   core/objects/disruption.h reads that, and knows the exceptions.
#pragma once

#include <optional>

#include "core/model/kubernetes/pod.h"

namespace gangway {

struct Ending {
  enum class Kind : std::uint8_t {
    kAsWritten,
    // The phase and the containers stay as they are stored.
    kUnchanged,
    kSucceeded,
    // As kUnchanged, but Pending and with a note that it has ended. core/planner/requeue.h goes on from there.
    kHidden,
    kFailed,
  };

  Kind kind = Kind::kAsWritten;
  // For kHidden and kFailed.
  std::optional<Stop> stop;
};

struct StatusWrite {
  // The pod before and after the write.
  const Pod& stored;
  const Pod& written;
  const Policy& policy;
  // The pod is a step of a run that is known, and one that can be repeated.
  bool can_run_again = false;
  // The pod has started, and all of its group with it.
  bool all_started = false;
  // The engine will never look at the pod again.
  bool engine_is_done = false;
  // The pod's run has ended or is gone.
  bool run_is_over = false;
};

Ending decide_ending(const StatusWrite& write);

// What becomes of a pod that Gangway, Kueue or Kubernetes has stopped. nullopt for any other pod.
std::optional<Stop> stop_of(const Pod& pod, const Policy& policy, bool all_started);

}  // namespace gangway
