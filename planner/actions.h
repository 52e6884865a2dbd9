// What a plan can ask for. Each is safe to do twice, and names its object by UID.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/claim.h"
#include "model/ledger.h"
#include "model/workload.h"

namespace gangway::action {

// A pod or Workload, at the version that the plan saw.
struct Target {
  std::string name;
  std::string uid;
  std::string version;
  bool operator==(const Target&) const = default;
};

// Comes first, and if it fails nothing else is done. What is not set stays as it is.
struct WriteRun {
  std::optional<Ledger> ledger;
  std::optional<bool> held;
  std::optional<std::string> waiting;
};

// Ends a node that waits to be resumed.
struct Resume {
  std::string instance;
};

struct Announce {
  std::string reason;
  std::string note;
  bool warning = false;
  // An Event with a key is stored once, however often it is asked for.
  std::string key;
  // `reason` is then a cause_name.
  bool eviction = false;
};

// Makes a gang scheduler's group object ask for `count` pods. If it fails, no pod is released.
struct Place {
  Placement placement;
  std::string name;
  int count = 0;
  // The members' PriorityClass.
  std::string priority_class;
};

struct Unplace {
  Placement placement;
  std::string name;
};

struct CreateWorkload {
  NewWorkload workload;
};

struct DeleteWorkload {
  Target workload;
};

struct ChangeStatus {
  Target workload;
  StatusChange change;
};

// Puts a place that pods have stepped into in the race.
struct Activate {
  Target workload;
};

struct SetPriority {
  Target workload;
  int priority = 0;
};

// Shows a gated pod to Kueue.
struct Bind {
  Target pod;
  Binding binding;
};

// Removes our gate from a pod that Kueue has admitted.
struct Lift {
  Target pod;
};

// Lets a pod go unqueued.
struct Excuse {
  Target pod;
  Exemption why;
};

// Lets a pod go out of a reservation.
struct Pay {
  Target pod;
  Payment payment;
  PodAdditions additions;
  std::string tolerations;
  std::optional<Rank> rank;
};

// Ends a pod that has no node as Failed, so that its engine fails the step with the message.
struct Fail {
  Target pod;
  std::string message;
};

// Deletes a pod that has a node, and keeps it until its engine has read the message.
struct Stop {
  Target pod;
  std::string message;
};

// Deletes at once a pod that has no node, or has ended unseen. Its engine makes it again if it still wants it.
struct Remake {
  Target pod;
  bool ended_unseen = false;
};

// Removes what is left on a pod that will not run any more.
struct Tidy {
  Target pod;
  bool gates = false;
  bool our_finalizer = false;
  bool queue_finalizer = false;
};

}  // namespace gangway::action

namespace gangway {

// In the order in which they are done.
using Action = std::variant<action::WriteRun, action::Place, action::Announce, action::Resume, action::Unplace,
                            action::CreateWorkload, action::DeleteWorkload, action::ChangeStatus, action::Activate,
                            action::SetPriority, action::Bind, action::Lift, action::Excuse, action::Pay, action::Fail,
                            action::Stop, action::Remake, action::Tidy>;

}  // namespace gangway
