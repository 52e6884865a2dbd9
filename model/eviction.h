// Why a running step was stopped, and the message that it ends with.
#pragma once

#include <cstdint>
#include <optional>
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
  // Kueue's waitForPodsReady ran out for pods that had all started. It would again, so they do not run again.
  kNotReady,
};

struct Eviction {
  Cause cause = Cause::kPreempted;
  std::string detail;
  bool operator==(const Eviction&) const = default;
};

// Ends the message of a step that should run again. The retry that Gangway adds to a template looks for it.
inline constexpr std::string_view kQueueAgain = "(gangway: queue again)";

// Kueue evicts for one reason both pods that never started and pods that started but were not all Ready, as a pod is
// not once one of its containers has exited. This tells them apart, and leaves other evictions as they are.
Eviction given_start(Eviction eviction, bool all_started);

// A stable word, for Events and metrics.
std::string_view cause_name(Cause cause);
// Whether some eviction would have a step with this policy run again.
bool may_run_again(const Policy& policy);

// A step's message is all that its engine keeps of why it ended, so these two are also read back, and only here.
std::string stop_message(const Eviction& eviction, const Policy& policy);
// For a step that can never start.
std::string refusal_message(std::string_view why);

bool asks_to_run_again(std::string_view message);
// The `why` of a refusal_message. Nothing for any other message.
std::optional<std::string_view> read_refusal(std::string_view message);

}  // namespace gangway
