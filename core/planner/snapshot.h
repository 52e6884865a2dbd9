// All that a plan may depend on, besides the time.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/claims/claim.h"
#include "core/coordinator/protocol.h"
#include "core/model/kueue/queues.h"
#include "core/model/settings/policy.h"
#include "core/planner/family.h"

namespace gangway {

struct Snapshot {
  Site site;
  const Queues& queues;
  // Null if the run is not in the cache. That proves nothing until `gone` says so.
  const Run* run = nullptr;
  bool gone = false;
  // The oldest first.
  std::vector<const Pod*> pods;
  // The run's own Workloads, and those of its pods.
  std::vector<const Workload*> workloads;
  // The Workloads of the jobs that its steps have created.
  std::vector<const Workload*> jobs;
  Family family;
  // How many workflow pods are live in its namespace. Counted only if a ResourceQuota refuses a pod of this run.
  int pods_in_namespace = 0;
  // The UIDs of those Workloads for which Kueue has preempted pods, of any run, that are still stopping.
  std::set<std::string> awaiting_victims;
  // The runs that have just preempted something of this one, by preemptor_in().
  std::map<std::string, RunRef> preemptors;
  // By an object's name: the words with which the API server refused the last plan's write to it.
  std::map<std::string, std::string> refusals;
  SharedView shared;
  // What Run::receipt is to become, from the run's Meter. nullopt if it is right.
  std::optional<std::string> receipt;
};

}  // namespace gangway
