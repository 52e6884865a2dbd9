// Keeps a Sink in step with a resource, through any fault, until the Watch is destroyed. WatchMachine decides; this
// does the I/O. Other work on the executor runs between the pages of a list.
#pragma once

#include <memory>
#include <optional>

#include "kube/client/client.h"
#include "kube/client/watch_machine.h"

namespace gangway::kube {

class Watch {
 public:
  // `sink` must outlive the Watch. An exception from it is logged, and costs only that object.
  Watch(Client client, Resource resource, ListOptions selection, Sink& sink, WatchTimings timings = {});
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Call when this resource's CRD changes. If the API is absent, asks at once and a few times more; else does nothing.
  void retry_now();

  // When the server last confirmed the cache; about once a minute when nothing changes. Safe from any thread.
  [[nodiscard]] std::optional<Time> last_contact() const;

 private:
  class Driver;
  std::shared_ptr<Driver> driver_;
};

}  // namespace gangway::kube
