// The decisions of `gangway pause` and `resume`.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/cache/cache.h"

namespace gangway::cli {

// The runs that have not ended, by namespace and name. `uids`, if given, are those that a selector has matched.
std::vector<RunKey> live_runs(const Cache& cache, const std::optional<std::set<std::string>>& uids);

// The title of a step that `pause --now` would stop and that would not run again. nullopt if there is none.
std::optional<std::string> step_without_retry(const Snapshot& snapshot);

}  // namespace gangway::cli
