// Every feature is a claim on quota. core/claims/assign.h makes them; the webhook, the loop and the commands only read
// them.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/kubernetes/pod.h"
#include "core/model/run/run.h"
#include "core/model/settings/settings.h"

namespace gangway {

// Unique to the run's UID, the scope and the purpose. A gang's first pod group and a budget's Workload have it as their
// name.
using ClaimId = std::string;

struct Step {
  const Pod* pod = nullptr;
  // The root for a pod that is nowhere in its run's tree.
  Location at;
};

// Pods that are admitted together. Kueue builds the Workload.
struct Members {
  std::vector<Step> steps;
  // kNone for a step on its own.
  Gang gang = Gang::kNone;
  // A gang's loop; for a layer, one of the siblings in it. The root for a gang that is nowhere in its run's tree.
  NodeId anchor = kNoNode;
  // How many belong to the gang, where the spec alone makes that certain and each member's rank is its index.
  // core/claims/membership.h knows the rest.
  std::optional<int> size;
};

// Quota that is held for a part of a run. Gangway builds the Workload.
struct Budget {
  // Counted things. Empty for a reservation, whose pod sets come from core/claims/peak.h.
  Resources slots;
  NodeId scope = kRoot;
  // The budget is held until all of these nodes have ended.
  std::vector<NodeId> covers;

  [[nodiscard]] bool is_reservation() const { return slots.empty(); }
};

struct Exempt {
  Step step;
  Exemption why = Exemption::kSkipped;
};

// A pod whose settings are not known yet.
struct Undecided {
  Step step;
  // An object that the run refers to and that was not found, if that is the cause.
  std::string missing;
};

struct Rank {
  int index = 0;
  int size = 1;
  bool operator==(const Rank&) const = default;
};

// The marks with which a pod is enqueued: Kueue makes it a Workload, or a member of one.
struct QueueEntry {
  QueueLabels labels;
  std::optional<int> max_exec_seconds;
  // Empty for a pod on its own.
  std::string group;
  int count = 0;
  std::optional<Rank> rank;
  // As Pod::round.
  std::string round;
  // The pod's number in its pod set, by rank. Kueue gives neighbouring numbers neighbouring nodes.
  std::optional<int> index;
  bool operator==(const QueueEntry&) const = default;
};

// The marks that a step's pod gets as it is ungated.
struct StartMarks {
  Requeues requeues;
  // Ours, which keeps the pod until its end has been dealt with.
  bool finalizer = false;
  // As Pod::ungated_at and Pod::round.
  std::optional<Time> ungated_at;
  std::string round;
  std::optional<Rank> rank;
  // As mark::kLeader and mark::kLeaderOf. Each is empty if the pod gets none.
  std::string leader;
  std::string leader_of;
  // Autoscalers are asked to leave the pod's node alone.
  bool is_protected = false;
};

// For a pod on its own. One that asked for a gang and has no loop is a gang of one.
inline QueueEntry queue_entry_for(const Policy& policy) {
  return {.labels = {policy.queue, policy.priority_class},
          .max_exec_seconds = policy.max_exec_seconds,
          .rank = policy.gang == Gang::kNone ? std::nullopt : std::optional(Rank())};
}

struct Claim {
  ClaimId id;
  // For people: "gang train", "step prepare", "reservation for the run".
  std::string title;
  std::variant<Members, Budget, Exempt, Undecided> demand;
  Policy policy;
  // The claim is not enqueued until that budget is admitted.
  std::optional<ClaimId> after;
  // The reservation that pays for the claim. Kueue then never sees its pods.
  std::optional<ClaimId> paid_by;
  // The scope that takes turns with others of its run, on slots which the run holds for them all.
  NodeId turn = kNoNode;
};

}  // namespace gangway
