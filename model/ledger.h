// What pods and Workloads cannot remember about a run. It is stored as one annotation on the run, and written before
// anything that it explains is deleted. docs/architecture.md has the format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"

namespace gangway {

// Fields that a later version has written, by name and as JSON. They are written back as they are.
using UnknownFields = std::map<std::string, std::string>;

struct Pause {
  std::string reason;
  Time since;
  // Running steps are stopped, not left to finish.
  bool now = false;
  UnknownFields unknown;
  bool operator==(const Pause&) const = default;
};

// Exists only for a gang whose pod group does not have its first name.
struct GangRecord {
  // The current pod group, and how many there were before it.
  std::string group;
  int round = 0;
  // An earlier group whose members must be stopped, and the message that they end with.
  std::string stopping;
  std::string why;
  // Starts that timed out, and when the next may begin.
  int false_starts = 0;
  std::optional<Time> not_before;
  UnknownFields unknown;
  bool operator==(const GangRecord&) const = default;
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
  std::map<std::string, std::string> pod_groups;
  // The last deadline at which the engine was woken.
  std::optional<Time> woken;
  // The version that was stored, if it is later than ours.
  std::optional<std::int64_t> later_version;
  UnknownFields unknown;
  bool operator==(const Ledger&) const = default;
};

// A ledger that is damaged, or was copied from another run, reads as empty.
Ledger read_ledger(std::string_view text, std::string_view run_uid);
// Empty for an empty ledger.
std::string write_ledger(const Ledger& ledger, std::string_view run_uid);

}  // namespace gangway
