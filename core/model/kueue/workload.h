// A Kueue Workload, cut down to what decisions need.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.h"
#include "core/model/kubernetes/resources.h"
#include "core/model/run/eviction.h"
#include "core/model/run/run.h"

namespace gangway {

// What Kueue wants on a pod that it has made room for.
struct PodAdditions {
  std::map<std::string, std::string> node_selector;
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  // Each as JSON.
  std::vector<std::string> tolerations;
  bool operator==(const PodAdditions&) const = default;
};

struct AdmittedSet {
  std::string name;
  // The count is without the pods whose quota has been given back.
  PodSet set;
  int reclaimed = 0;
  // Resource to flavor, once quota is reserved.
  std::map<std::string, std::string, std::less<>> flavors;
  // From admission checks.
  PodAdditions additions;
};

struct Priority {
  int value = 0;
  std::string class_name;
  // A PriorityClass, and no WorkloadPriorityClass.
  bool is_pod_class = false;
  bool operator==(const Priority&) const = default;
};

// A job that a step has created, as its Workload shows it.
struct StepsJob {
  // Such as "JobSet train".
  std::string title;
  std::string run_uid;
  bool active = true;
  // Gangway has made it inactive, because its run is paused.
  bool paused = false;
};

struct Workload {
  enum class Role : std::uint8_t {
    // Kueue made it for pods or a job, or pods have taken it over.
    kPods,
    kSlots,
    kReservation,
    // Quota for one single step at a time, which the steps of one run and shape hand on.
    kSeat,
    // An inactive Workload that a release up to 0.2.0 made for `keep-place`, and that is only to be deleted.
    kPlaceholder,
  };

  std::string ns;
  std::string name;
  std::string uid;
  std::string version;
  Time created;
  Role role = Role::kPods;
  std::vector<std::string> owner_uids;
  std::string queue;
  int priority = 0;
  // As in Priority.
  bool has_pod_priority_class = false;
  std::string priority_class;
  std::vector<AdmittedSet> sets;
  // What Kueue has found it to need, once it has tried to admit it. Kueue may ignore or rename resources.
  std::optional<Resources> charged;
  // The quota that Kueue has given it, by flavored().
  Resources held;
  // The NewWorkload::digest that Gangway wrote it with.
  std::string digest;

  // Where Kueue's finalizer stands among those of a Workload that is being deleted. Otherwise nullopt.
  std::optional<int> awaited_finalizer;
  bool deleting = false;
  bool finished = false;
  bool reserved = false;
  bool pods_ready = false;
  // Kueue has chosen the nodes of its pods.
  bool placed = false;
  // Since when Kueue's waitForPodsReady has found it not Ready. nullopt if it is Ready, or that feature is off.
  std::optional<Time> not_ready_since;
  std::optional<Time> admitted_at;
  std::optional<Eviction> eviction;
  // Kueue's own word for the eviction, which a requeue must repeat.
  std::string eviction_reason;
  // Kueue has taken its quota back, and will not queue it again, since it expects the pod to be deleted.
  bool dropped = false;
  // As StatusChange::kWithdraw leaves it.
  bool withdrawn = false;
  // As Pod::approvers, if this Kueue honours them.
  std::string approvers;
  // Why it is not admitted, in Kueue's words.
  std::string pending;
  // By those words, it would not be admitted to an empty queue either; and that is for its flavors' quota or nodes.
  bool unfit = false;
  bool has_no_flavor = false;
  // Kueue is preempting others to make room for it.
  bool preempting = false;
  std::vector<std::string> pending_checks;
  // The run that owns it. Null unless Gangway made it.
  std::shared_ptr<const RunRef> run;
  // Null unless it is for a job that a step has created.
  std::shared_ptr<const StepsJob> job;

  [[nodiscard]] bool open() const { return !finished && !deleting; }
  [[nodiscard]] Resources total() const {
    Resources sum;
    for (const AdmittedSet& each : sets) add(sum, each.set.shape.requests, each.set.count);
    return sum;
  }
  // The Workload's priority value may still differ, since anyone may edit that.
  [[nodiscard]] bool has_class_of(const Priority& other) const {
    return priority_class == other.class_name && has_pod_priority_class == other.is_pod_class;
  }
  // The Workload is a job's, whose pods run or could start at any moment.
  [[nodiscard]] bool is_job_at_work() const { return job && (!held.empty() || (open() && job->active)); }
  // Pods may start on its quota.
  [[nodiscard]] bool admitted() const { return admitted_at && open() && !eviction; }
};

// A slot, reservation or seat that Gangway makes.
struct NewWorkload {
  std::string name;
  Workload::Role role = Workload::Role::kSlots;
  std::string queue;
  Priority priority;
  std::vector<PodSet> sets;
  // The Workload's pods have no containers, and their amounts are their overhead. No LimitRange adds to that.
  bool as_overhead = false;
  // As Template::provisioning.
  std::map<std::string, std::string> provisioning;

  // A hash that is equal for Workloads with equal pod sets. The API server's copy of those does not compare equal.
  [[nodiscard]] std::string digest() const;
  bool operator==(const NewWorkload&) const = default;
};

enum class StatusChange : std::uint8_t {
  // Frees its quota and its pods' finalizers. Deleting it would delete finished pods too, and their logs.
  kFinish,
  // Keeps Kueue's waitForPodsReady from evicting a Workload that has no pods of its own.
  kPodsReady,
  // Stops the clock of waitForPodsReady for pods that have started and are not Ready, and starts it anew.
  kStopReadyClock,
  kStartReadyClock,
  // Gives back the quota of an evicted Workload, and has it queue again with its age.
  kRequeue,
  // Gives back the quota of a reservation that must grow, and keeps it out of the queue while its pod sets are changed.
  kWithdraw,
  // Has it queue again then, with its age.
  kReturn,
};

enum class JobChange : std::uint8_t {
  // Kueue suspends the job, and takes its quota back.
  kPause,
  kResume,
  // The job's run has ended while it was paused, so it stays suspended.
  kLeave,
};

}  // namespace gangway
