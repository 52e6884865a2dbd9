// Why a running step was stopped, and the message that it ends with.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/settings.h"

namespace gangway {

enum class Cause : std::uint8_t {
  // Or any other reason for which Kueue takes quota back.
  kPreempted,
  kNotStarted,
  kDeactivated,
  kTimeLimit,
  kPaused,
  kMemberFailed,
};

struct Eviction {
  Cause cause = Cause::kPreempted;
  std::string detail;
  bool operator==(const Eviction&) const = default;
};

// Ends the message of a step that should run again. The retry that Gangway adds to a template looks for it.
inline constexpr std::string_view kQueueAgain = "(gangway: queue again)";

// A stable word, for Events and metrics.
std::string_view cause_name(Cause cause);
// Whether some eviction would have a step with this policy run again.
bool may_run_again(const Policy& policy);
std::string stop_message(const Eviction& eviction, const Policy& policy);

}  // namespace gangway
