// What is free in an admitted reservation. Quota is held by flavor, so pod sets on the same flavor share their room.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "planner/view.h"

namespace gangway::planner {

class Room {
 public:
  Room(const Workload& workload, const Queues& queues);

  // The cache may have an admission before it has the flavor.
  [[nodiscard]] bool knows_flavors() const;
  // Only the flavors of what the pod asks for count: a CPU step is not sent to the GPU nodes.
  [[nodiscard]] PodAdditions additions(const Pod& pod, const AdmittedSet& set) const;

  // Even if there is no room for it.
  void charge(const Pod& pod, const AdmittedSet& set);
  // Returns a pod set for each pod, and takes their room. If they do not all fit, returns none and takes nothing.
  std::vector<const AdmittedSet*> take(const Pods& pods);

 private:
  // A flavor and a resource.
  using Pool = std::pair<std::string, std::string>;

  static Pool pool(const AdmittedSet& set, const std::string& resource);
  [[nodiscard]] bool suits(const Pod& pod, const AdmittedSet& set) const;
  [[nodiscard]] const AdmittedSet* choose(const Pod& pod) const;

  const Workload* workload_;
  const Queues* queues_;
  std::map<Pool, Amount> free_;
};

}  // namespace gangway::planner
