// What Gangway's two listeners answer.
#pragma once

#include "core/base/lane.h"
#include "core/cache/cache.h"
#include "server/http/listener.h"
#include "server/metrics.h"

namespace gangway::server {

// POST to each of kHookNames. The listener's own thread reviews pods, and each other ReviewThread is a Lane.
class ReviewRoutes {
 public:
  ReviewRoutes(const Cache& cache, Metrics& metrics) : cache_(cache), metrics_(metrics) {}

  std::variant<HttpResponse, Later> route(const HttpRequest& request);
  // Call before the listener is destroyed.
  void stop();

 private:
  struct Call {
    HttpRequest request;
    Hook hook;
    std::chrono::steady_clock::time_point started;
  };

  std::variant<HttpResponse, Handoff> take(ReviewThread thread, const Call& call);
  void hand_off(ReviewThread thread, const std::string& ns, const Call& call, Reply reply);

  const Cache& cache_;
  Metrics& metrics_;
  // The first is destroyed last, since the second refers to it.
  Lane large_runs_{Lane::Priority::kLow};
  Lane small_runs_{Lane::Priority::kNormal};
};

struct Health {
  // Why the replica should get no reviews. Empty if it should.
  std::string unready;
  bool loop_is_stuck = false;
};

// GET /metrics, /healthz and /readyz.
HttpResponse route_health(const HttpRequest& request, const Metrics& metrics, const Health& health);

}  // namespace gangway::server
