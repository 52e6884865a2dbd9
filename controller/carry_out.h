// Sends a plan's writes, and notes what the caches should show before the run is planned again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "controller/writes.h"
#include "inventory/inventory.h"
#include "kube/client.h"

namespace gangway::controller {

struct Expectation {
  Source::Role cache;
  std::string key;
  // The object is at this resourceVersion or a later one, or it is gone.
  std::int64_t version = 0;
  // Absent then means not seen yet.
  bool created = false;
};

bool is_met(const Expectation& expectation, const Inventory& inventory);

struct Outcome {
  std::vector<Expectation> expectations;
  // A write met a newer object, so the cache is behind.
  bool conflict = false;
  // The first failure of any other kind.
  std::string error;
  // False if the write to the run failed. Its Events then wait for the next plan, which will have them again.
  bool recorded = true;
};

// The writes that others depend on go first and one by one. The rest go side by side.
kube::Task<Outcome> carry_out(kube::Client client, Context context, std::vector<Action> actions);

}  // namespace gangway::controller
