// Resolves settings: the nearest wins, and an enforced rule beats them all. docs/settings.md has the order.
#pragma once

#include <cstdint>

#include "base/json_view.h"
#include "model/config.h"
#include "model/pod.h"
#include "model/run.h"
#include "model/settings.h"

namespace gangway {

enum class Mode : std::uint8_t { kOff, kObserve, kOn };

struct Namespace {
  Mode mode = Mode::kOff;
  Settings settings;
  bool terminating = false;
  bool operator==(const Namespace&) const = default;
};

Namespace read_namespace(JsonView object);

// What the administrator has said about the place where a run lives.
struct Site {
  const Config& config;
  const Namespace& ns;
};

// The inherited settings at `node`. `pod` is the step's pod if it has one: it knows the real requests and labels, and
// the values of variables that only the engine can work out.
Policy step_policy(const Run& run, NodeId node, const Pod* pod, const Site& site);

// The inherited settings at `node`, and those that it carries for itself. The root carries the run's.
Policy scope_policy(const Run& run, NodeId node, const Site& site);

// The shape that the step's pod is expected to have.
Shape expected_shape(const Template& spec, const Config& config);

}  // namespace gangway
