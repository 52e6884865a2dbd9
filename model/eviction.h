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
  // The rest do not come from Kueue. This one is any use of the Eviction API.
  kDrained,
  kNodeLost,
  kEvictedByKubelet,
  kPreemptedByScheduler,
  kDeleted,
  // Another member of its gang was stopped for one of these causes.
  kMemberDisrupted,
};
inline constexpr std::size_t kCauseCount = static_cast<std::size_t>(Cause::kMemberDisrupted) + 1;

struct Eviction {
  Cause cause = Cause::kPreempted;
  std::string detail;
  bool operator==(const Eviction&) const = default;
};

// Ends the message of a step that should run again. The hook on its status looks for it.
inline constexpr std::string_view kQueueAgain = "(gangway: queue again)";

// Kueue evicts for one reason both pods that never started and pods that started but were not all Ready, as a pod is
// not once one of its containers has exited. This tells them apart, and leaves other evictions as they are.
Eviction given_start(Eviction eviction, bool all_started);

// A stable word, for Events and metrics.
std::string_view cause_name(Cause cause);
// Whether Kubernetes took the pod away. An engine counts that as an error, and not as a failure of the step.
bool is_loss_of_pod(Cause cause);

// Whether some eviction would have a step with this policy run again.
bool may_run_again(const Policy& policy);

// A step's message is all that its engine keeps of why it ended, so messages are also read back, and only here.
std::string stop_message(const Eviction& eviction, const Policy& policy);
// For a step that can never start.
std::string refusal_message(std::string_view why);

// In place of `message`, for a step that may not run again after all.
std::string out_of_requeues_message(std::string_view message, int max_requeues);
std::string without_requeue(std::string_view message);

bool asks_to_run_again(std::string_view message);
// Of a stop_message.
Cause read_cause(std::string_view message);
// The `why` of a refusal_message. nullopt for any other message.
std::optional<std::string_view> read_refusal(std::string_view message);

}  // namespace gangway
