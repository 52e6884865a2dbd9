// Which run, and which of its steps, is creating an object.
#pragma once

#include "webhooks/verdict.h"

namespace gangway::webhooks {

struct Creator {
  // Null if no run is.
  std::shared_ptr<const Run> run;
  // nullopt if only the run is known.
  std::optional<Pod> pod;
  // The root if the step is not known.
  NodeId step = kRoot;
};

// A token that is bound to a pod names it. Without one, an owner reference names the run, but not the step.
Creator find_creator(const ReviewRequest& request, const Cache& cache);

// The value of mark::kMaker for a new run. Empty if no run is starting it.
std::string maker_mark(const ReviewRequest& request, const CacheReader& reader, const Site& site);

}  // namespace gangway::webhooks
