// Keeps a Sink in step with a resource, through any fault, until the Watch is destroyed. WatchMachine decides; this
// does the I/O. Other work on the executor runs between the pages of a list.
#pragma once

#include <memory>
#include <optional>

#include "kube/client.h"
#include "kube/sink.h"

namespace gangway::kube {

struct WatchTimings {
  // Each watch asks to last between this and twice this, and is given up `grace` after that.
  std::chrono::seconds length = std::chrono::minutes(5);
  Duration grace = std::chrono::seconds(5);
  // client-go's backoff. Up to as much again is added at random.
  Duration first_backoff = std::chrono::milliseconds(800);
  Duration longest_backoff = std::chrono::seconds(30);
  // How often to ask for an API that is not served, in case no one calls retry_now().
  Duration absent_poll = std::chrono::minutes(10);
};

class Watch {
 public:
  // `sink` must outlive the Watch. An exception from it is logged, and costs only that object.
  Watch(Client client, Resource resource, Selection selection, Sink& sink, WatchTimings timings = {});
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
