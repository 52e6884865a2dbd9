// `gangway init`: the objects with which a namespace starts, from what the cluster has.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "cli/init/pools.h"

namespace gangway::cli {

struct Survey {
  std::string ns;
  // Absent if it does not exist yet.
  JsonView namespace_object;
  // The namespace's.
  std::vector<JsonView> local_queues;
  std::vector<JsonView> cluster_queues;
  // Needed only where there is no ClusterQueue.
  std::vector<Pool> pools;
  // Argo is installed, and the namespace's default ServiceAccount may not report a step's outputs.
  bool needs_executor_role = false;
};

struct Starter {
  std::vector<nlohmann::ordered_json> objects;
  // Sentences for the person who runs it.
  std::vector<std::string> notes;
};

// Never redefines a queue that exists. Throws InputError if the namespace can join none, and none can be sized from
// the nodes.
Starter starter_for(const Survey& survey);

}  // namespace gangway::cli
