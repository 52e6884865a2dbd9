// A workflow's pod, cut down to what decisions need.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/base/time.h"
#include "core/model/kubernetes/resources.h"
#include "core/model/run/eviction.h"
#include "core/model/run/run.h"
#include "core/model/settings/settings.h"

namespace gangway {

class Engine;

// How the step's own containers have ended. Sidecars and the engine's containers do not count.
struct Work {
  enum class State : std::uint8_t { kUnfinished, kSucceeded, kFailed };

  State state = State::kUnfinished;
  // One has failed, and others have not ended yet.
  bool goes_on = false;
  // How many have exited with 0.
  int successes = 0;
  // When the last of them ended, if the kubelet says.
  std::optional<Time> ended;

  // No stop can cut it short any more.
  [[nodiscard]] bool is_over() const { return state != State::kUnfinished && !goes_on; }
};

// What a pod's engine says about it.
struct Origin {
  // The cached pods of a run share one.
  std::shared_ptr<const RunRef> run;
  // The step's Node::path. Empty for a pod that is no step.
  std::string path;
  // Equals Node::instance once the engine has recorded this attempt.
  std::string instance;
  bool first_attempt = true;
  // The pod is the engine's own, and runs no step.
  bool helper = false;
  bool exit = false;
  // The pod has no owner, so no engine waits for it.
  bool stray = false;
  // The engine has recorded how the pod ended.
  bool read = false;
  // The pod is Failed only because a sidecar was killed, and its step has succeeded.
  bool only_sidecars_failed = false;
  // The engine's own container was killed, and so will never finish the report that it makes for the step.
  bool report_cut_short = false;
  // A container has ended at or after the time at which the engine signals the step for its deadline.
  bool past_deadline = false;
  Work work;
  // The engine's own finalizer, if the pod has it. It would keep a pod that is to be made again.
  std::string_view finalizer;
  // Never null for a pod that origin_of has read.
  const Engine* engine = nullptr;
  // The beginning of the value of the innermost loop's item, if the pod says it.
  std::string item;
};

// How a reservation or a seat has paid for a pod.
struct Payment {
  std::string workload_uid;
  std::string pod_set;
  Time since;
  // Stands in for a Kueue pod group, so that a gang can be stopped as one.
  std::string group;
  // A seat's LocalQueue, since the pod outlasts the seat. Empty for a reservation.
  std::string seat_in;
  bool operator==(const Payment&) const = default;
};

// The labels that say where a pod queues. Each is empty if it is not set.
struct QueueLabels {
  std::string queue;
  std::string priority_class;
  bool operator==(const QueueLabels&) const = default;
};

// Why a pod that Gangway has ungated does not start, as the pod says it.
struct Hindrance {
  enum class Kind : std::uint8_t { kGate, kUnschedulable, kContainer };

  Kind kind = Kind::kGate;
  // The gates' names, the scheduler's message, or the container and the kubelet's reason.
  std::string detail;
  // Zero if the pod does not say.
  Time since;
};

// The condition mark::kAdmitted.
struct Explanation {
  std::string message;
  Time written;
};

// Why a pod is not queued.
enum class Exemption : std::uint8_t { kSkipped, kHelper };

// What the pods of a fan-out have in common. It would be half of each, so the cached pods of a run share an equal one.
struct PodTraits {
  // These two have the queue and priority class that the pod was made with. Otherwise it could not follow its run.
  Labels labels;
  Settings settings;
  Shape shape;
  // The part of its requests that only an init container needs.
  Resources init_surplus;
  std::string priority_class_name;
  // Who must approve before it is admitted, from Kueue's annotation admission-gated-by.
  std::string approvers;
  // The gang scheduler's group that its spec names.
  std::string scheduler_group;
  bool operator==(const PodTraits&) const = default;
};

// A cache holds tens of thousands, so the small fields stand together and leave no padding.
struct Pod {
  enum class Phase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed };

  std::string name;
  std::string uid;
  std::string version;
  Time created;
  Origin origin;
  std::shared_ptr<const PodTraits> traits = std::make_shared<const PodTraits>();
  // The queue labels that Gangway has given the pod last, or else those that it has.
  QueueLabels queue_labels;
  // A hash that is equal for pods that Kueue may count as one pod set.
  std::string role;
  // All of them as JSON, while gated: adding one means writing the whole list.
  std::string tolerations;

  // When it was enqueued, if that was after its creation.
  Time enqueued_at;
  // While it is terminating: when it was deleted, and when its grace period ends.
  Time deleted_at;
  Time kill_at;
  // When its kubelet took it up.
  Time started_at;
  // Until it has started: when an init container of it last ended.
  Time initialized_at;
  // When its last container ended, or its end was hidden.
  Time ended_at;

  // The step's: a pod that is Failed only for its sidecars has succeeded, and one whose end is hidden has failed.
  Phase phase = Phase::kPending;
  bool terminating = false;
  // The pod's activeDeadlineSeconds is as low as it can be, so the kubelet is about to end it.
  bool expiring = false;
  bool on_node = false;
  // Each of its containers has run, or an init container is running.
  bool started = false;
  // The pod's containers and their sandbox are gone, and its phase does not say so yet.
  bool killed = false;
  // The containers have stopped, but the status does not say so. The engine then makes the pod again once it is gone.
  bool end_hidden = false;

  // The pod came through our webhook. Other pods are never touched.
  bool managed = false;
  std::optional<Exemption> exempt;
  bool gated = false;
  bool finalizer = false;
  // The pod has the marks with which Kueue queues it.
  bool enqueued = false;
  bool queue_gated = false;
  bool queue_finalizer = false;
  // The pod's author named its pod group.
  bool in_authors_group = false;
  // Kueue places its pod set together with another, and numbers their pods as one.
  bool in_pod_set_group = false;
  // The pod's labels are not `queue_labels`, as where another webhook has the last word on them.
  bool relabelled = false;
  // As mark::kVariables.
  Rendezvous rendezvous = Rendezvous::kNone;
  bool has_rank_zero = false;
  std::string group;
  int group_size = 0;
  // As QueueEntry::index. -1 if it has none.
  int group_index = -1;
  // How often its step had been queued again when it was ungated.
  Requeues requeues;
  // Null unless a reservation or a seat has paid for it.
  std::shared_ptr<const Payment> payment;
  // The pod group that it follows, if it is beyond its gang's core and is stopped with it.
  std::string round;
  // Up to 0.2.0 it was noted only under a start-timeout.
  std::optional<Time> ungated_at;

  // Kueue has marked it to be stopped.
  std::optional<Eviction> eviction;
  // Kubernetes is stopping it or has failed it, or its deadline has passed. Every pod that is terminating has one.
  std::optional<Eviction> disruption;
  // These three are null for most pods. The first is what Gangway has decided about its stop.
  std::shared_ptr<const Stop> stop;
  std::shared_ptr<const Hindrance> hindrance;
  std::shared_ptr<const Explanation> explanation;

  // Gives the pod a copy of its traits, which may then be changed.
  PodTraits& own_traits() {
    const auto copy = std::make_shared<PodTraits>(*traits);
    traits = copy;
    return *copy;
  }

  [[nodiscard]] bool ended() const { return phase >= Phase::kSucceeded; }
  // The pod is being stopped in a way that keeps the pod and its logs.
  [[nodiscard]] bool halting() const { return stop && (expiring || stop->cause == Cause::kRunStopped); }
  [[nodiscard]] bool live() const { return !ended() && !terminating && !halting(); }
  [[nodiscard]] bool waiting() const { return live() && gated; }
  // Ungated, whether or not it has a node yet.
  [[nodiscard]] bool running() const { return live() && !gated; }
  // The pod's quota is not free yet.
  [[nodiscard]] bool occupying() const { return running() || (!ended() && on_node); }
  [[nodiscard]] bool is_seated() const { return payment && !payment->seat_in.empty(); }
  // Counts towards its gang being whole.
  [[nodiscard]] bool present() const { return live() || phase == Phase::kSucceeded; }
};

// The pod runs, or could start at any moment: once it is enqueued, the webhook may ungate it in Kueue's write without a
// look at its slot. A budget is given back only when this holds for none of its users.
inline bool may_use_budget(const Pod& pod) { return pod.occupying() || (pod.waiting() && pod.enqueued); }

// The engine needs the pod no longer.
inline bool is_read(const Run& run, const Pod& pod) {
  return pod.origin.read || run.ended || run.closed.contains(pod.origin.instance) || run.replaced.contains(pod.uid);
}

// Engines leave gated pods behind when a step times out or a run ends. Those must never start.
inline bool is_abandoned(const Run& run, const Pod& pod) {
  return pod.waiting() && !pod.origin.helper && is_read(run, pod);
}

}  // namespace gangway
