// A Kueue Workload, cut down to what decisions need.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/eviction.h"
#include "model/resources.h"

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
  PodSet set;
  // Resource to flavor, once quota is reserved.
  std::map<std::string, std::string, std::less<>> flavors;
  // From admission checks.
  PodAdditions additions;
};

struct Workload {
  enum class Role : std::uint8_t {
    // Kueue made it for pods or a job, or pods have taken it over.
    kPods,
    kSlots,
    kReservation,
    // A place in line that nobody has stepped into yet.
    kPlace,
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
  std::vector<AdmittedSet> sets;

  bool deleting = false;
  bool finished = false;
  bool reserved = false;
  bool pods_ready = false;
  std::optional<Time> admitted_at;
  std::optional<Eviction> eviction;
  // Kueue's own words for the eviction, which a requeue must repeat.
  std::string eviction_reason;
  // Why it is not admitted, in Kueue's words.
  std::string pending;
  std::vector<std::string> pending_checks;

  [[nodiscard]] bool open() const { return !finished && !deleting; }
  // Pods may start on its quota.
  [[nodiscard]] bool admitted() const { return admitted_at && open() && !eviction; }
};

}  // namespace gangway
