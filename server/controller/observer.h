// What the loop tells the metrics. Called on the loop's thread.
#pragma once

#include <string_view>

#include "core/base/time.h"
#include "core/model/stored/receipt.h"

namespace gangway::controller {

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void reconciled(bool failed) = 0;
  // Changes to the number of gated pods and of waiting runs.
  virtual void waiting(std::string_view queue, std::string_view reason, int pods, int runs) = 0;
  virtual void waited(Duration duration) = 0;
  virtual void evicted(std::string_view cause) = 0;
  virtual void requeued(std::string_view cause) = 0;
  virtual void keys_in_use(std::size_t count) = 0;
  // A concurrency key has ended a run. `reason` is that of the Event.
  virtual void conflicted(std::string_view reason) = 0;
  virtual void spent(std::string_view ns, std::string_view queue, const Cost& cost) = 0;
  // A Workload was closed, or a pod freed, that would otherwise have been left behind.
  virtual void swept() = 0;
};

}  // namespace gangway::controller
