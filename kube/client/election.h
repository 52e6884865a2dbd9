// Leader election on a Lease, from construction until release() or destruction. There is no fencing: two leaders can
// overlap, so what they write must be safe anyway. Needs get, create and update on the Lease.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/client/client.h"
#include "kube/client/lease.h"

namespace gangway::kube {

struct ElectionOptions {
  std::string ns;
  std::string name;
  std::string identity;  // different in every replica
  LeaseTimings timings;
  // Called on the executor with true when we begin to lead, and with false when we stop. After a loss we stand again.
  std::function<void(bool leading)> on_change;
};

class Election {
 public:
  // Throws InputError if the timings contradict each other.
  Election(Client client, ElectionOptions options);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  ~Election();

  // Stops leading and standing, then frees the Lease if it is ours, so that the next candidate need not wait it out.
  [[nodiscard]] Task<> release();

 private:
  class Driver;
  std::shared_ptr<Driver> driver_;
};

}  // namespace gangway::kube
