// What pods and Workloads cannot remember about a run. It is stored as one annotation on the run, and written before
// anything that it explains is deleted. ledger.cpp has the names of its JSON fields.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.h"
#include "core/model/run/eviction.h"

namespace gangway {

// Fields that a later version has written, by name and as JSON. They are written back as they are.
using UnknownFields = std::map<std::string, std::string>;

struct Pause {
  std::string reason;
  Time since;
  // Running steps are stopped, not left to finish.
  bool stops_steps = false;
  UnknownFields unknown;
  bool operator==(const Pause&) const = default;
};

// Which members of an elastic gang run. The others are skipped.
struct Selection {
  // The selected members' positions among all of the gang's members.
  std::set<int> members;
  // The round in which they were chosen. In that one alone, those beyond gang-min have Workloads of their own.
  int round = 0;

  bool operator==(const Selection&) const = default;
};

// Exists only for a gang that the webhook must leave to the loop, as when its pod group has a new name.
struct GangRecord {
  // The current pod group, and how many there were before it.
  std::string group;
  int round = 0;
  // An earlier group whose members must be stopped, and what becomes of them.
  std::string stopping;
  Stop stop;
  // Starts that timed out, and when the next may begin.
  int false_starts = 0;
  std::optional<Time> not_before;
  std::optional<Selection> selection;
  UnknownFields unknown;
  bool operator==(const GangRecord&) const = default;
};

// A newer run has taken a concurrency key from the run, and so from all that the run had started by then.
struct Cancellation {
  std::string by;
  Time since;
  bool operator==(const Cancellation&) const = default;
};

// What a run must remember of concurrency keys, also when it is resumed or retried. Both are by keys::KeyId.
struct KeyRecord {
  // The keys that it has held under `on-conflict: skip`.
  std::set<std::string> held;
  // The name of a newer run that has had the key.
  std::map<std::string, std::string> superseded;
  std::optional<Cancellation> cancelled;
  bool operator==(const KeyRecord&) const = default;
};

// For a moment, only the steps within these paths may take a place in the run's parallelism.
struct RightOfWay {
  std::set<std::string> paths;
  Time since;
  bool operator==(const RightOfWay&) const = default;
};

// What a step, gang or reservation has lost on one flavor.
struct FlavorRecord {
  // A short hash of each attempt, so that none is counted twice.
  std::set<std::string> attempts;
  // Zero until they are enough. The flavor that was left last has the highest number.
  int left = 0;
  bool operator==(const FlavorRecord&) const = default;
};
// By flavor.
using FlavorRecords = std::map<std::string, FlavorRecord>;

// An attempt whose pod was removed so that its step could run again. Only people read it.
struct PastAttempt {
  std::string pod_uid;
  std::string path;
  Time created;
  // Zero if it never started.
  Time started;
  Time ended;
  std::string message;
  // As "<kind>/<name>", if a run of the same namespace has preempted it.
  std::string preemptor;
  bool operator==(const PastAttempt&) const = default;
};

struct Ledger {
  std::optional<Pause> pause;
  // By the gang's first group name.
  std::map<std::string, GangRecord> gangs;
  // First admission of each scope that has a max-run-time.
  std::map<std::string, Time> clocks;
  // Evictions that have been reported and acted on, while their traces remain.
  std::set<std::string> noted;
  // Gang schedulers' objects to delete later: name to scheduler.
  std::map<std::string, std::string> scheduler_groups;
  // The Services of rendezvous to delete later: name to the requeue_key of the gang.
  std::map<std::string, std::string> services;
  // By the requeue_key of a step's path, or of the id of a gang or reservation.
  std::map<std::string, FlavorRecords> flavors;
  // The last few, the oldest first.
  std::vector<PastAttempt> attempts;
  // The two counts of Requeues, by requeue_key.
  std::map<std::string, int> requeues;
  std::map<std::string, int> losses;
  KeyRecord keys;
  std::optional<RightOfWay> right_of_way;
  // The last deadline at which the engine was woken.
  std::optional<Time> woken;
  // The version that was stored, if it is later than ours.
  std::optional<std::int64_t> later_version;
  UnknownFields unknown;
  [[nodiscard]] Requeues requeues_of(std::string_view instance) const;
  // An empty record for a gang that has none.
  [[nodiscard]] GangRecord record_of(const std::string& gang) const;

  bool operator==(const Ledger&) const = default;
};

// Short, since a run may have thousands of steps. `instance` is an Origin::instance.
std::string requeue_key(std::string_view instance);

// A ledger that is damaged, or was copied from another run, reads as empty.
Ledger read_ledger(std::string_view text, std::string_view run_uid);
// What a copy of a run keeps of its ledger: all that names no pod or Workload.
Ledger ledger_for_copy(std::string_view text);
// A ledger that is written for this UID holds for any, since the webhook does not know a new run's.
inline constexpr std::string_view kAnyRun = "*";
// Empty for an empty ledger.
std::string write_ledger(const Ledger& ledger, std::string_view run_uid);

}  // namespace gangway
