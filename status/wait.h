// What waits, and why, as data. status/wording.h puts it into words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "model/queues.h"

namespace gangway {

// The kinds that Events, metrics and JSON name, with the one that explains most first.
enum class Reason : std::uint8_t {
  kPaused,
  // Something is missing, stopped or too small, and waiting will not mend it.
  kBlocked,
  kSizeUnknown,
  kSlot,
  kQuota,
  kAdmissionCheck,
  kBackoff,
  kRoom,
  kMembers,
  kEngine,
};

namespace wait {

struct Paused {
  std::string reason;
};

// Kueue has been asked, and has not admitted it yet.
struct ForQuota {
  bool is_slot = false;
  std::string kueue_says;
};
struct ForAdmissionChecks {
  std::vector<std::string> checks;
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
// Kueue has admitted it, and the pods that were preempted for it are still stopping.
struct ForVictims {};

// The run's engine is behind, or has the run.
struct RunEnding {};
struct RunNotReady {};
struct StepNotRecorded {
  // An object that the run refers to and that was not found. Empty if there is none.
  std::string missing;
};
struct MembersNotRecorded {};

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

// Within a slot or a reservation.
struct ForTurn {};
struct BudgetOutgrown {
  bool is_slot = false;
};
struct BudgetEvicted {
  bool is_slot = false;
};
struct ForRoom {
  std::string reservation;
  // It would not fit even if every running step ended.
  bool too_large = false;
};

// A wait that is known only from the words that the loop has written on the run.
struct AsWritten {
  Reason reason = Reason::kQuota;
  std::string text;
};

}  // namespace wait

using Why =
    std::variant<wait::Paused, wait::ForQuota, wait::ForAdmissionChecks, wait::ForApproval, wait::QueueCannotAdmit,
                 wait::PriorityClassMissing, wait::JobSuspended, wait::ForVictims, wait::RunEnding, wait::RunNotReady,
                 wait::StepNotRecorded, wait::MembersNotRecorded, wait::SchedulerMissing, wait::SizeUnknown,
                 wait::ForMembers, wait::ForFirstMembers, wait::ForSelection, wait::Backoff, wait::ForRoomInLedger,
                 wait::ForTurn, wait::BudgetOutgrown, wait::BudgetEvicted, wait::ForRoom, wait::AsWritten>;

struct Wait {
  Why why;
  // What waits: a Claim::title, or kTheRun.
  std::string subject;
  std::string queue;
  Time since;
  // How many gated pods wait for this.
  int pods = 0;
  // What it has asked of the queue. Empty if it has not.
  Resources need;
};

inline constexpr std::string_view kTheRun = "the run";

}  // namespace gangway
