// The decisions of `gangway move`: whether a run's labels would count, and what has yet to follow them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/cluster_view.h"

namespace gangway::cli {

// A value for Key::kQueue, Key::kPriorityClass or both.
using Destination = std::map<Key, std::string>;

// Why labelling the run `object` would not send all that is left of it there. Each names the setting or object at
// fault.
std::vector<std::string> obstacles_to_move(JsonView object, const RunKey& key, const Destination& destination,
                                           const ClusterView& cluster);

// The pods and Workloads of a run that wait, and are not there yet. The cache has the run with its new labels.
// `former_queue` is the run's before the move.
std::vector<std::string> yet_to_move(const RunKey& key, const Destination& destination, const std::string& former_queue,
                                     const ClusterView& cluster);

}  // namespace gangway::cli
