#include "server/routes.h"

#include <algorithm>

#include "webhooks/review.h"

namespace gangway::server {

std::variant<HttpResponse, Later> ReviewRoutes::route(const HttpRequest& request) {
  const std::string_view path = request.path;
  const auto* name = path.starts_with('/') ? std::ranges::find(kHookNames, path.substr(1)) : kHookNames.end();
  if (name == kHookNames.end())
    return HttpResponse{.status = 404, .body = "the paths are /mutate, /validate and /timeouts\n"};
  if (request.method != "POST")
    return HttpResponse{.status = 405, .body = "an AdmissionReview must be sent with POST\n"};
  if (!request.content_type.starts_with("application/json"))
    return HttpResponse{.status = 415, .body = "Content-Type must be application/json\n"};

  const Call call{request, static_cast<Hook>(name - kHookNames.begin()), std::chrono::steady_clock::now()};
  auto outcome = take(ReviewThread::kPods, call);
  if (auto* response = std::get_if<HttpResponse>(&outcome)) return std::move(*response);
  return [this, call, ns = std::get<Handoff>(outcome).ns](Reply reply) {
    hand_off(ReviewThread::kSmallRuns, ns, call, std::move(reply));
  };
}

void ReviewRoutes::stop() {
  small_runs_.stop();
  large_runs_.stop();
}

std::variant<HttpResponse, Handoff> ReviewRoutes::take(ReviewThread thread, const Call& call) {
  const auto count = [&](std::string_view result) {
    metrics_.reviewed(call.hook, result, std::chrono::steady_clock::now() - call.started);
  };
  try {
    auto outcome = review_at(thread, call.hook, call.request.body, cache_);
    if (auto* handoff = std::get_if<Handoff>(&outcome)) return std::move(*handoff);
    auto& answer = std::get<Answer>(outcome);
    count(answer.result);
    if (answer.status != 200) return HttpResponse{.status = answer.status, .body = std::move(answer.body)};
    return HttpResponse{200, "application/json", std::move(answer.body)};
  } catch (const std::exception& error) {
    // An error status leaves the decision to the hook's failurePolicy.
    count("error");
    return internal_error(call.request, error);
  }
}

void ReviewRoutes::hand_off(ReviewThread thread, const std::string& ns, const Call& call, Reply reply) {
  // Each holds its request in memory. The API server tries again, within the hook's timeout.
  constexpr std::size_t kLongestBacklog = 32;
  if (thread == ReviewThread::kLargeRuns && large_runs_.backlog(ns) >= kLongestBacklog) {
    metrics_.refused(name_of(Refusal::kOverloaded));
    return reply({.status = 429, .body = "this namespace has too many large runs under review\n"});
  }
  (thread == ReviewThread::kLargeRuns ? large_runs_ : small_runs_)
      .post(ns, [this, thread, call, reply = std::move(reply)]() mutable {
        auto outcome = take(thread, call);
        if (auto* response = std::get_if<HttpResponse>(&outcome)) return reply(std::move(*response));
        hand_off(ReviewThread::kLargeRuns, std::get<Handoff>(outcome).ns, call, std::move(reply));
      });
}

HttpResponse route_health(const HttpRequest& request, const Metrics& metrics, const Health& health) {
  if (request.path == "/metrics") return {200, "text/plain; version=0.0.4; charset=utf-8", metrics.text()};
  if (request.path == "/readyz" && !health.unready.empty()) return {.status = 503, .body = health.unready + "\n"};
  if (request.path == "/healthz" && health.loop_is_stuck)
    return {.status = 503, .body = "the reconcile loop is stuck\n"};
  if (request.path == "/readyz" || request.path == "/healthz") return {.body = "ok\n"};
  return {.status = 404, .body = "the paths are /metrics, /healthz and /readyz\n"};
}

}  // namespace gangway::server
