// Does for the loop what the Coordinator asks for, and keeps its lines and forecasts from taking over the process.
#pragma once

#include <functional>

#include "core/cache/cache.h"
#include "core/coordinator/coordinator.h"
#include "kube/client/alarm.h"
#include "server/controller/environment.h"

namespace gangway::controller {

class CoordinatorDriver {
 public:
  // Is told each run that must be planned again.
  using Wake = std::function<void(const RunKey&)>;
  // The driver rings `alarm` when advance() should be called.
  CoordinatorDriver(Coordinator& coordinator, Environment& environment, const Cache& cache, kube::Alarm& alarm,
                    Wake wake)
      : coordinator_(coordinator), environment_(environment), cache_(cache), alarm_(alarm), wake_(std::move(wake)) {}

  // For each change of leadership. The answers to earlier requests are then dropped.
  void start_over();
  // Only for the leader. Returns when to call it again.
  std::optional<Instant> advance();

 private:
  kube::Task<> send(CoordinatorRequest request, int term);
  void start_forecasts(Instant now);

  Coordinator& coordinator_;
  Environment& environment_;
  const Cache& cache_;
  kube::Alarm& alarm_;
  Wake wake_;
  int term_ = 0;
  Instant rest_until_;
  Instant next_forecast_;
  int forecasts_under_way_ = 0;
};

}  // namespace gangway::controller
