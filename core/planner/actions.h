// What a plan can ask for. Each is safe to do twice, and names a run, pod or Workload by UID.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "core/claims/claim.h"
#include "core/model/kueue/workload.h"
#include "core/model/stored/ledger.h"

namespace gangway::action {

// A pod or Workload, at the version that the plan saw.
struct Target {
  std::string name;
  std::string uid;
  std::string version;
  bool operator==(const Target&) const = default;
};

// Patches the run. What is not set stays as it is. If it has a ledger and fails, no other action is done.
struct WriteRun {
  std::optional<Ledger> ledger;
  std::optional<bool> held;
  std::optional<std::string> waiting;
  // As Run::waits. It is written whenever `waiting` is.
  std::string waits;
  std::optional<std::string> notices;
  // Ends the run, and with that any hold.
  std::optional<ExitHandlers> stop;
  // With `stop`, for Run::cannot_be_stopped.
  bool ends_it = false;
  // Removes the label mark::kNewcomer.
  bool heard = false;
  // As Run::message and Run::receipt.
  std::optional<std::string> message;
  std::optional<std::string> receipt;
};

// Ends a node that waits to be resumed.
struct Resume {
  std::string instance;
};

// Tells the engine that a step's report will get no further. Argo would keep the step open, and once its pod has gone
// would say "pod deleted" in place of the reason.
struct CloseReport {
  std::string instance;
};

struct RecordEvent {
  std::string reason;
  std::string note;
  bool warning = false;
  // An Event with a key is stored once, however often it is asked for.
  std::string key;
  // The Event reports an eviction, which is also counted in a metric. `reason` is then a cause_name.
  bool eviction = false;
  // The Event reports a requeue, which is also counted in a metric.
  std::optional<Cause> requeue;
  // The Event reports that a concurrency key has ended the run, which is counted too.
  bool conflict = false;
};

// Makes a gang scheduler's group object ask for `count` pods. If it fails, no pod is ungated.
struct EnsurePodGroup {
  Placement placement;
  std::string name;
  int count = 0;
  // The members' PriorityClass.
  std::string priority_class;
};

// Tries a gang's member out with a write that is not stored. If that is refused, none of `members` is ungated.
struct Rehearse {
  Target member;
  // By UID.
  std::vector<std::string> members;
};

struct DeletePodGroup {
  Placement placement;
  std::string name;
};

// Makes the Service by which a gang's members find its rank 0. If that fails, none of `members` is ungated.
struct EnsureService {
  std::string name;
  std::string gang;
  // By UID.
  std::vector<std::string> members;
};

struct DeleteService {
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

struct SetPriority {
  Target workload;
  int priority = 0;
};

// Changes the queue, priority and pod sets of a Workload that has no quota. It keeps its age.
struct UpdateWorkload {
  Target workload;
  // If it has no pod sets, those stay as they are.
  NewWorkload wanted;
};

// Gives back the quota of some of a reservation's pods.
struct Reclaim {
  Target workload;
  // By pod set, with those that were given back before.
  std::map<std::string, int> pods;
};

struct ChangeJob {
  Target workload;
  JobChange change;
};

// Gives a gated pod the labels and the finalizer with which Kueue queues it.
struct Enqueue {
  Target pod;
  QueueEntry entry;
  // The pod's node affinity as JSON, if it is to rule some flavors out.
  std::string node_affinity;
};

// Moves an enqueued pod to another queue or priority class.
struct Relabel {
  Target pod;
  QueueLabels labels;
};

// Removes our gate from a pod that Kueue has admitted.
struct Ungate {
  Target pod;
  StartMarks marks;
};

// Ungates a pod that is not to be queued.
struct Exempt {
  Target pod;
  Exemption why;
  StartMarks marks;
};

// Ungates a pod that a reservation or a seat pays for.
struct Pay {
  Target pod;
  Payment payment;
  PodAdditions additions;
  std::string tolerations;
  StartMarks marks;
};

// Ends a gated pod as Succeeded, though it has not run.
struct Skip {
  Target pod;
};

// Ends as Failed a pod that no kubelet will end, so that its engine fails the step with the message.
struct Fail {
  Target pod;
  std::string message;
};

// Marks a pod that was ungated as stopped, and keeps it until its engine has read its end or its step is queued again.
struct StopPod {
  enum class By : std::uint8_t {
    kDeletion,
    // The pod's activeDeadlineSeconds, which keeps the pod and its logs.
    kDeadline,
    // The engine signals the pod, so only the mark is written.
    kEngine,
  };
  Target pod;
  Stop stop;
  By by = By::kDeletion;
};

// Has the kubelet end a pod by its activeDeadlineSeconds. Deleting it would lose its logs.
struct Expire {
  Target pod;
};

// Deletes at once, finalizers and all, a pod that has no containers. Its engine makes it again if it still wants it.
struct Remove {
  Target pod;
  // The pod has a node, whose kubelet will not confirm the deletion.
  bool force = false;
  std::string_view engine_finalizer;
  // The report to reopen first, so that no later step reads this attempt's outputs. Empty if there is none.
  std::string report;
};

// Removes the finalizers and gates that are left on a pod that will not run any more.
struct RemoveFinalizers {
  Target pod;
  bool gates = false;
  bool our_finalizer = false;
  bool queue_finalizer = false;
  std::string_view engine_finalizer;
};

// Gives a pod the condition that its engine shows as the step's message. An empty one removes it.
struct Explain {
  Target pod;
  std::string message;
  // The pod has no such condition yet.
  bool is_new = false;
};

}  // namespace gangway::action

namespace gangway {

// In the order in which they are done.
using Action =
    std::variant<action::WriteRun, action::EnsurePodGroup, action::EnsureService, action::Rehearse, action::RecordEvent,
                 action::Resume, action::CloseReport, action::DeletePodGroup, action::DeleteService,
                 action::CreateWorkload, action::DeleteWorkload, action::ChangeStatus, action::SetPriority,
                 action::UpdateWorkload, action::Reclaim, action::ChangeJob, action::Enqueue, action::Relabel,
                 action::Ungate, action::Exempt, action::Pay, action::Skip, action::Fail, action::StopPod,
                 action::Expire, action::Remove, action::RemoveFinalizers, action::Explain>;

}  // namespace gangway
