// `--watch`: redraws a terminal, or prints each change into a pipe.
#pragma once

#include <functional>

#include "cli/cluster_view.h"

namespace gangway::cli {

struct Followed {
  // Ages are counted up to `shown_at`.
  std::function<std::string(Time shown_at)> show;
  // For a terminal, in place of nothing.
  std::string empty;
  std::function<bool()> is_over = [] { return false; };
};

void follow(Session& session, ClusterView& cluster, const Flags& flags, const Followed& followed);

}  // namespace gangway::cli
