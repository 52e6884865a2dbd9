#include "server/routes.h"

#include "webhooks/review.h"

namespace gangway::server {

HttpResponse route_review(const HttpRequest& request, const Cache& cache, Metrics& metrics) {
  if (request.path != "/mutate" && request.path != "/validate")
    return {.status = 404, .body = "the paths are /mutate and /validate\n"};
  if (request.method != "POST") return {.status = 405, .body = "an AdmissionReview must be sent with POST\n"};
  if (!request.content_type.starts_with("application/json"))
    return {.status = 415, .body = "Content-Type must be application/json\n"};

  const Hook hook = request.path == "/mutate" ? Hook::kMutate : Hook::kValidate;
  const auto started = std::chrono::steady_clock::now();
  try {
    Answer answer = review(hook, request.body, cache);
    metrics.reviewed(hook, answer.result, std::chrono::steady_clock::now() - started);
    if (answer.status != 200) return {.status = answer.status, .body = std::move(answer.body)};
    return {200, "application/json", std::move(answer.body)};
  } catch (const std::exception&) {
    // The listener answers 500, which leaves it to the hook's failurePolicy.
    metrics.reviewed(hook, "error", std::chrono::steady_clock::now() - started);
    throw;
  }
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
