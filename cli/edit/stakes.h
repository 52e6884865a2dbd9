// What `gangway release` would let go of, besides quota, and the wait until there is none of that.
#pragma once

#include "cli/cluster_view.h"

namespace gangway::cli {

struct Stakes {
  // One for each concurrency key, paused run and gang.
  std::vector<std::string> lines;
  // More runs could work under some key than it allows.
  bool breaks_key = false;
};

Stakes stakes_of(const Cache& cache, Time now);

// Shows the runs that began under Gangway until all have ended. False if it is interrupted before that. Throws
// InputError if a namespace has yet to opt out.
bool wait_for_runs(const Flags& flags);

}  // namespace gangway::cli
