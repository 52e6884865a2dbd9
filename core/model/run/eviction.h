// Why a running step was stopped, and what becomes of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/settings/settings.h"

namespace gangway {

// The table in eviction.cpp says what each means for the step.
enum class Cause : std::uint8_t {
  // Or any other reason for which Kueue takes quota back.
  kPreempted,
  kNotStarted,
  kDeactivated,
  kTimeLimit,
  kPaused,
  kMemberFailed,
  // Kueue's waitForPodsReady ran out for pods that had all started, as it can while Gangway is down.
  kNotReady,
  // Any use of the Eviction API.
  kDrained,
  kNodeLost,
  kEvictedByKubelet,
  kPreemptedByScheduler,
  kDeleted,
  // Another member of its gang was disrupted.
  kMemberDisrupted,
  // The pod was turned away from its node before it started, by the kubelet or by Kueue.
  kRejected,
  // The Workload's ProvisioningRequest has failed, or the nodes were taken back.
  kCapacityLost,
  // The pod went past a deadline or a storage limit of its own.
  kOwnLimit,
  // The run was told to stop, and its engine signals the step.
  kRunStopped,
};
inline constexpr std::size_t kCauseCount = static_cast<std::size_t>(Cause::kRunStopped) + 1;

struct Eviction {
  Cause cause = Cause::kPreempted;
  std::string detail;
  bool operator==(const Eviction&) const = default;
};

// What has been decided about a step that is being stopped.
struct Stop {
  Cause cause = Cause::kPreempted;
  // For people. A step that fails has it as its message.
  std::string message;
  bool runs_again = false;
  bool operator==(const Stop&) const = default;
};

// How often a step has run again.
struct Requeues {
  int all = 0;
  // The requeues that neither the queue nor a pause has caused.
  int losses = 0;
  bool operator==(const Requeues&) const = default;
};

// Kueue evicts for one reason both pods that never started and pods that started but were not all Ready, as a pod is
// not once one of its containers has exited. This tells them apart, and leaves other evictions as they are.
Eviction given_start(Eviction eviction, bool all_started);

// A stable word, for Events, metrics and stored marks.
std::string_view cause_name(Cause cause);
std::optional<Cause> find_cause(std::string_view name);

// The step, its gang or its run has brought the stop about, so another attempt would end the same way.
bool is_own_doing(Cause cause);
// The stop counts towards Requeues::losses.
bool is_loss(Cause cause);
// Kubernetes took the pod away. An engine counts that as an error, and not as a failure of the step.
bool takes_pod_away(Cause cause);
// Kueue has made the Workload inactive, and will never admit it again by itself.
bool deactivates(Cause cause);

// Whether some eviction would have a step with this policy run again.
bool may_run_again(const Policy& policy);

std::string describe(const Eviction& eviction);
Stop stop_for(const Eviction& eviction, const Policy& policy);
// Returns `stop`, changed so that a step which has used up its requeues does not run again.
Stop within_limit(Stop stop, const Policy& policy, Requeues so_far);

// The message as every release has stored it, with a suffix if the step runs again.
std::string stored_message(const Stop& stop);
// `cause` is a cause_name. Up to 0.2.0 only the message was stored, and with no `cause` all is taken from that.
Stop read_stop(std::string_view stored, std::string_view cause, bool runs_again);

// Kueue names a preemptor by the UID of its Workload. Empty if `message` names none.
std::string preemptor_in(std::string_view message);
// `message` with `who` in place of that Workload.
std::string with_preemptor(std::string message, std::string_view who);

// For a step that can never start. Its engine keeps only this message, so it is also read back.
std::string refusal_message(std::string_view why);
// The `why` of a refusal_message. nullopt for any other message.
std::optional<std::string_view> read_refusal(std::string_view message);

}  // namespace gangway
