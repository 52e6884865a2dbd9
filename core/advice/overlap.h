// How much of a graph can be under way at once.
#pragma once

#include <span>
#include <vector>

#include "core/claims/antichain.h"
#include "core/model/run/run.h"

namespace gangway {

// Node::after, as indexes into the children of the node's parent.
std::vector<std::size_t> earlier_siblings(const Run& run, NodeId node);

// The most that `graph` can weigh at once. `tasks` are its children. `shares` are their weights again, with one for
// each item of a loop, as its parallelism counts them.
Amount heaviest_under_limit(const Node& graph, std::span<const WeightedTask> tasks, std::vector<Amount> shares);

}  // namespace gangway
