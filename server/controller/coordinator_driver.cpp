#include "server/controller/coordinator_driver.h"

#include "core/base/log.h"
#include "server/controller/key_requests.h"

namespace gangway::controller {
namespace {

constexpr Duration kLeastBetweenForecasts = std::chrono::seconds(2);
// Advancing gets at most a tenth of the loop's thread. Forecasts get a hundredth of a core, on all threads together.
constexpr int kRestAfterAdvance = 10;
constexpr int kRestAfterForecast = 100;

}  // namespace

void CoordinatorDriver::start_over() {
  ++term_;
  coordinator_.start_over(environment_.steady_time());
}

std::optional<Instant> CoordinatorDriver::advance() {
  const Instant now = environment_.steady_time();
  if (now < rest_until_) return rest_until_;
  Effects effects = coordinator_.advance(environment_.wall_time(), now);
  rest_until_ = now + std::chrono::floor<Duration>((environment_.steady_time() - now) * kRestAfterAdvance);
  for (const RunKey& run : effects.wake) wake_(run);
  for (CoordinatorRequest& request : effects.requests)
    kube::spawn(environment_.executor(), send(std::move(request), term_));
  if (effects.lines_have_advanced && now >= next_forecast_ && forecasts_under_way_ == 0) start_forecasts(now);
  return effects.next;
}

kube::Task<> CoordinatorDriver::send(CoordinatorRequest request, int term) {
  if (term != term_) co_return;
  CoordinatorAnswer answer = co_await answer_request(environment_, cache_, request);
  if (term != term_) co_return;
  if (!answer.trouble.empty()) log::warning("cannot give out concurrency keys", {{"error", answer.trouble}});
  coordinator_.answer(request, std::move(answer), environment_.steady_time());
  alarm_.ring();
}

void CoordinatorDriver::start_forecasts(Instant now) {
  for (Coordinator::ForecastJob& each : coordinator_.forecast_jobs(environment_.wall_time())) {
    const auto job = std::make_shared<Coordinator::ForecastJob>(std::move(each));
    const auto took = std::make_shared<Instant::duration>();
    const auto run = [this, job, took] {
      const Instant began = environment_.steady_time();
      job->run();
      *took = environment_.steady_time() - began;
    };
    ++forecasts_under_way_;
    // No namespace has this name, so forecasts share one turn in the background.
    environment_.in_background("/line", run, [this, job, took] {
      --forecasts_under_way_;
      next_forecast_ += *took * kRestAfterForecast;
      for (const RunKey& key : coordinator_.publish(*job)) wake_(key);
    });
  }
  next_forecast_ = now + kLeastBetweenForecasts + (environment_.steady_time() - now) * kRestAfterForecast;
}

}  // namespace gangway::controller
