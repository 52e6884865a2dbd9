// Resolves settings: the nearest wins, and an enforced rule beats them all. docs/settings.md has the order.
#pragma once

#include <cstdint>

#include "core/base/json_view.h"
#include "core/model/kubernetes/limit_range.h"
#include "core/model/kubernetes/pod.h"
#include "core/model/kueue/queues.h"
#include "core/model/run/run.h"
#include "core/model/settings/config.h"
#include "core/model/settings/settings.h"

namespace gangway {

enum class Mode : std::uint8_t { kOff, kObserve, kOn };

struct Namespace {
  Mode mode = Mode::kOff;
  Settings settings;
  bool terminating = false;
  // It has the label mark::kLeaving.
  bool is_leaving = false;

  [[nodiscard]] bool is_left_alone() const { return mode == Mode::kOff && !is_leaving; }
  bool operator==(const Namespace&) const = default;
};

Namespace read_namespace(JsonView object);

// What the administrator has said about the place where a run lives.
struct Site {
  const Config& config;
  const Namespace& ns;
  // All of the namespace's, merged.
  const LimitRange& limits = kNoLimits;
  const Queues& queues = kNoQueues;

  // A run that began under Gangway finishes under it.
  [[nodiscard]] bool is_on_for(const Run* run) const {
    return ns.mode == Mode::kOn || (ns.is_leaving && run != nullptr && run->stamped);
  }

  static inline const LimitRange kNoLimits;
  static inline const Queues kNoQueues;
};

// The inherited settings at `node`. `pod` is the step's pod if it has one: it knows the real requests and labels, and
// the values of variables that only the engine can work out.
Policy step_policy(const Run& run, NodeId node, const Pod* pod, const Site& site);

// Whether an enforced rule gives the step that setting.
bool is_enforced(Key key, const Run& run, NodeId node, const Pod* pod, const Site& site);

// The inherited settings at `node`, and those that it carries for itself. The root carries the run's.
Policy scope_policy(const Run& run, NodeId node, const Site& site);

}  // namespace gangway
