// Tells administrators of the annotations on their ClusterQueues that are not valid.
#pragma once

#include <set>

#include "core/model/kueue/queues.h"
#include "server/controller/environment.h"

namespace gangway::controller {

class QueueFaultReporter {
 public:
  explicit QueueFaultReporter(Environment& environment) : environment_(environment) {}

  // Each fault gets one Event and one line in the log.
  void check(const std::string& name, const ClusterQueue& queue);

 private:
  Environment& environment_;
  std::set<std::string> reported_;
};

}  // namespace gangway::controller
