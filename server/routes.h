// What Gangway's two listeners answer.
#pragma once

#include "cache/cache.h"
#include "server/listener.h"
#include "server/metrics.h"

namespace gangway::server {

// POST /mutate and POST /validate.
HttpResponse route_review(const HttpRequest& request, const Cache& cache, Metrics& metrics);

struct Health {
  // Why the replica should get no reviews. Empty if it should.
  std::string unready;
  bool loop_is_stuck = false;
};

// GET /metrics, /healthz and /readyz.
HttpResponse route_health(const HttpRequest& request, const Metrics& metrics, const Health& health);

}  // namespace gangway::server
