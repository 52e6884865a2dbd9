// A Site that stays as it is while the cache changes.
#pragma once

#include <memory>

#include "core/model/settings/policy.h"

namespace gangway {

struct SiteCopy {
  // Copies share these until they change. ClusterQueue::used, on which no decision depends, may be out of date.
  struct ClusterWide {
    Config config;
    Queues queues;
  };
  std::shared_ptr<const ClusterWide> cluster;
  Namespace ns;
  LimitRange limits;

  [[nodiscard]] Site site() const { return {cluster->config, ns, limits, cluster->queues}; }
};

}  // namespace gangway
