// What waits, and why, as data. core/waits/wording.h puts it into words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/time.h"
#include "core/model/kubernetes/pod.h"
#include "core/model/kubernetes/resource_quota.h"
#include "core/model/kueue/queues.h"

namespace gangway {

// The kinds that Events, metrics and JSON name, with the one that explains most first.
enum class Reason : std::uint8_t {
  kPaused,
  // Something is missing, stopped or too small, and waiting will not mend it.
  kBlocked,
  kSizeUnknown,
  kKey,
  kSlot,
  kQuota,
  kAdmissionCheck,
  // The pod is admitted, and has no node.
  kScheduling,
  kBackoff,
  kRoom,
  kMembers,
  kEngine,
  kUnknown,
};

namespace wait {

struct Paused {
  std::string reason;
};

// Kueue has not admitted it yet, or it has not had its turn in its queue's line.
struct ForQuota {
  bool is_slot = false;
  std::string kueue_says;
  // The queue has quota for `pods`, and the run's slot is in it too.
  bool slots_count_as_pods = false;
  // In its queue's line, room is being kept for something that has starved.
  bool held_back = false;
  // The flavors on which it has lost too many attempts.
  std::vector<std::string> left_flavors;
};
// Kueue has found no flavor for it, and not for a lack of room.
struct Unfit {
  std::string kueue_says;
};
// The pod is enqueued, and Kueue is long overdue with its next step.
struct NoWorkload {};
struct StillGatedByKueue {};
struct ForAdmissionChecks {
  std::vector<std::string> checks;
  // One of them has made a ProvisioningRequest.
  bool is_for_nodes = false;
};
struct ForApproval {
  std::string approvers;
};
struct QueueCannotAdmit {
  QueueFault fault;
};
struct PriorityClassMissing {
  std::string name;
};
struct JobSuspended {};
struct JobDeactivated {};
// Kueue has admitted it, and the pods that were preempted for it are still stopping.
struct ForVictims {};

// The pod is ungated, and has not started.
struct Hindered {
  Hindrance::Kind kind = Hindrance::Kind::kGate;
  std::string detail;
};
struct NotStarted {
  bool on_node = false;
};

// The engine cannot make the step's pod.
struct ForResourceQuota {
  QuotaRefusal refusal;
};
// The chart's policy has refused its pod, which the webhook had not seen.
struct RefusedInOutage {};
// The loop is long overdue with a write that would let it go on.
struct ForGangway {};
// A policy or a webhook refuses that write.
struct WriteRefused {
  std::string words;
};
struct ForLock {
  std::string lock;
  // The run that has it, if that is known to be waiting itself.
  std::string holder;
};
// The run has given something back to break a circle, and asks again once the other side has it.
struct GaveWay {};
// The webhook has refused its pod for the same reason.
struct MadeWay {};

// The run's engine is behind, or has the run.
struct RunEnding {};
// All that the run waited for is admitted, and it is still held.
struct HoldNotEnded {};
struct RunNotReady {
  // The lock that it waits for, if its engine names one.
  std::string lock;
};
struct StepNotRecorded {
  // An object that the run refers to and that was not found. Empty if there is none.
  std::string missing;
};
struct MembersNotRecorded {};
// The step was stopped, and its next pod is yet to be made.
struct BetweenAttempts {
  std::string cause;
};
struct AtSuspendStep {};

// A gang cannot be enqueued yet.
struct SchedulerMissing {
  Placement placement = Placement::kNone;
};
struct SizeUnknown {};
struct ForMembers {
  bool gang_has_started = false;
};
struct ForFirstMembers {
  std::size_t count = 0;
};
// The core of an elastic gang is admitted, and Kueue is asked for the rest.
struct ForSelection {};
struct Backoff {
  Time until;
};
struct ForRoomInLedger {};

struct ForKey {
  std::string key;
  // As in keys::KeyStatus.
  int position = 0;
  std::string ahead;
  int holders = 0;
  std::string trouble;
};

// Within a slot or a reservation.
struct ForTurn {};
struct BudgetOutgrown {
  bool is_slot = false;
};
struct BudgetEvicted {
  bool is_slot = false;
};
struct LeavingFlavor {
  std::string reservation;
  std::string flavor;
};
struct ForRoom {
  std::string reservation;
  // The step would not fit even if every running step ended.
  bool too_large = false;
};

// A wait that is known only from the words that the loop has written on the run.
struct AsWritten {
  Reason reason = Reason::kQuota;
  std::string text;
  // The loop has a ForKey, whose reason is kBlocked while it cannot give the key out.
  bool is_for_key = false;
  // The loop has a WriteRefused.
  bool is_refusal = false;
  // The key's holder, if the text names one.
  std::string holder;
};

}  // namespace wait

using Why =
    std::variant<wait::Paused, wait::ForQuota, wait::Unfit, wait::NoWorkload, wait::StillGatedByKueue, wait::Hindered,
                 wait::NotStarted, wait::ForResourceQuota, wait::RefusedInOutage, wait::ForGangway, wait::WriteRefused,
                 wait::ForLock, wait::GaveWay, wait::MadeWay, wait::ForAdmissionChecks, wait::ForApproval,
                 wait::QueueCannotAdmit, wait::PriorityClassMissing, wait::JobSuspended, wait::JobDeactivated,
                 wait::ForVictims, wait::RunEnding, wait::HoldNotEnded, wait::RunNotReady, wait::StepNotRecorded,
                 wait::MembersNotRecorded, wait::SchedulerMissing, wait::SizeUnknown, wait::ForMembers,
                 wait::ForFirstMembers, wait::ForSelection, wait::Backoff, wait::ForRoomInLedger, wait::ForTurn,
                 wait::BudgetOutgrown, wait::BudgetEvicted, wait::LeavingFlavor, wait::BetweenAttempts,
                 wait::AtSuspendStep, wait::ForRoom, wait::ForKey, wait::AsWritten>;

struct Wait {
  Why why;
  // What waits: a Claim::title, or kTheRun.
  std::string subject;
  std::string queue;
  Time since;
  // How many pods wait for this.
  int pods = 0;
  // What it has asked of the queue. Empty if it has not.
  Resources need;
  // The one of those pods that is to give the reason to its engine. Only while the plan is being made.
  const Pod* speaker = nullptr;
};

inline constexpr std::string_view kTheRun = "the run";

}  // namespace gangway
