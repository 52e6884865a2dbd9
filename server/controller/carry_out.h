// Sends a plan's writes, and notes what the caches should show before the run is planned again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/cache/cache.h"
#include "server/controller/environment.h"
#include "server/controller/writes.h"

namespace gangway::controller {

struct Expectation {
  Source::Role cache;
  std::string key;
  // The object is at this resourceVersion or a later one, or it is gone.
  std::int64_t version = 0;
  // The write created it, so if the cache lacks it, that is because it has not come yet.
  bool created = false;
  // The next plan waits no longer. An object that is created and deleted at once, for one, is never seen.
  Duration longest_lag{};
};

bool is_met(const Expectation& expectation, const Cache& cache);

struct Failure {
  // Such as "PATCH /api/v1/namespaces/a/pods/b".
  std::string request;
  std::string message;
  // The object was not as the plan saw it. That is routine: the cache is behind, and the next plan will differ.
  bool is_conflict = false;
};

struct Outcome {
  std::vector<Expectation> expectations;
  // For each action, whether it was carried out.
  std::vector<bool> done;
  // The first failure that is no conflict, or else the first conflict.
  std::optional<Failure> failure;
  // As Snapshot::refusals.
  std::map<std::string, std::string> refusals;
  // False if the write to the run failed. Its Events then wait for the next plan, which will have them again.
  bool recorded = true;
};

// What the plans that are being carried out share.
struct Writers {
  // No action is begun once this is false.
  bool leading = false;
  std::size_t wide_plans = 0;
};

// The plan has more writes than are sent at once. Such plans share a fixed number of requests, so that they leave some
// for the others.
bool is_wide(const std::vector<Action>& actions);

// The writes that others depend on go first and one by one. The rest go side by side. The arguments that are references
// must outlive the task.
kube::Task<Outcome> carry_out(Environment& environment, Writers& writers, Context context,
                              const std::vector<Action>& actions);

}  // namespace gangway::controller
