#include "webhooks/review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/json_limits.h"
#include "core/base/text.h"
#include "core/engines/engines.h"
#include "core/model/run/limits.h"
#include "core/objects/jobs.h"
#include "webhooks/jobs.h"
#include "webhooks/namespaces.h"
#include "webhooks/pod_status.h"
#include "webhooks/pods.h"
#include "webhooks/runs.h"
#include "webhooks/validate.h"

namespace gangway {
namespace {

using webhooks::ReviewRequest;
using webhooks::Verdict;

constexpr std::string_view kApiVersion = "admission.k8s.io/v1";

ReviewRequest read_request(JsonView review) {
  const auto require = [](bool holds, std::string_view what) {
    if (!holds) throw InputError(std::string(what));
  };
  const JsonView request = review["request"];
  const auto operation = request["operation"].str();
  require(review["kind"].str() == "AdmissionReview", "kind must be AdmissionReview");
  require(review["apiVersion"].str() == kApiVersion, "apiVersion must be admission.k8s.io/v1");
  require(request.is_object(), "request is missing");
  require(!request["uid"].str().empty(), "request.uid is missing");
  require(!operation.empty(), "request.operation is missing");
  const JsonView object = request["object"];
  if (operation == "CREATE" || operation == "UPDATE") {
    require(object.is_object(), "request.object is missing");
    require(object["metadata"].is_object(), "request.object.metadata is missing");
  }
  const JsonView ns = request["namespace"] ? request["namespace"] : object["metadata"]["namespace"];
  return {operation,
          request["subResource"].str(),
          ns.str(),
          object,
          request["oldObject"],
          request["userInfo"],
          request["options"]["fieldManager"].str()};
}

Verdict judge_pod(const ReviewRequest& request, const Cache& cache, const std::optional<PodAdditions>& nodes) {
  const auto lock = cache.read_lock();
  if (request.operation == "CREATE") return webhooks::admit_pod(request, cache, nodes);
  if (request.sub_resource == "status") return webhooks::review_status(request, cache);
  Verdict kept = webhooks::keep_queue_labels(request);
  return kept.patch.empty() ? webhooks::ungate_with_kueue(request, cache) : kept;
}

Verdict judge_run(Hook hook, const ReviewRequest& request, const EngineKind& kind, const CacheReader& reader) {
  const auto is_off = [&](const Cache& cache) { return cache.site(request.ns).ns.is_left_alone(); };
  if (reader.briefly(is_off)) return {};
  if (hook == Hook::kTimeouts) return webhooks::take_over_timeout(request, *kind.engine, reader);
  if (hook == Hook::kValidate) return webhooks::validate(request, kind, reader);
  if (!kind.api.is_run || kind.engine->part_of(request.object)) return {};
  return request.operation == "CREATE" ? webhooks::admit_run(request, *kind.engine, reader)
                                       : webhooks::keep_hold(request, *kind.engine, reader);
}

Verdict judge_creation(Hook hook, const ReviewRequest& request, const Cache& cache) {
  const auto lock = cache.read_lock();
  if (cache.site(request.ns).ns.is_left_alone()) return {};
  const auto makes_helpers = [&](const Engine* engine) { return engine->makes_helpers(request.object); };
  if (hook == Hook::kMutate && std::ranges::any_of(engines(), makes_helpers))
    return webhooks::admit_owner_of_helpers(request, cache);
  const JobKind* job = find_job_kind(request.object["apiVersion"].str(), request.object["kind"].str(), cache.config());
  if (job == nullptr) return {};
  return hook == Hook::kMutate ? webhooks::admit_job(request, cache) : webhooks::check_job(request, *job);
}

// nullopt if the thread has no time for it.
std::optional<Verdict> judge(ReviewThread thread, Hook hook, const ReviewRequest& request, bool is_small,
                             const Cache& cache) {
  const bool creates = request.operation == "CREATE" && request.sub_resource.empty();
  if (!creates && request.operation != "UPDATE") return Verdict();
  const auto api_version = request.object["apiVersion"].str();
  const auto kind = request.object["kind"].str();
  const CacheReader reader(cache, thread == ReviewThread::kLargeRuns ? RunSize::kAny : RunSize::kSmall);
  try {
    if (kind == "Pod" && api_version == "v1") {
      if (hook != Hook::kMutate) return Verdict();
      if (!creates || !webhooks::is_assistant(request.object)) return judge_pod(request, cache, {});
      if (thread == ReviewThread::kPods) return std::nullopt;
      return judge_pod(request, cache, webhooks::nodes_for_assistant(request, reader));
    }
    if (kind == "Namespace" && api_version == "v1" && !creates && hook == Hook::kMutate)
      return reader.briefly(std::bind_front(webhooks::note_leaving, request));
    const auto known = find_kind(api_version, kind);
    if (!known) return creates && hook != Hook::kTimeouts ? judge_creation(hook, request, cache) : Verdict();
    if (thread < (is_small ? ReviewThread::kSmallRuns : ReviewThread::kLargeRuns)) return std::nullopt;
    return judge_run(hook, request, *known, reader);
  } catch (const LargeRun&) {
    return std::nullopt;
  }
}

Answer write_answer(std::string_view uid, const Verdict& verdict) {
  const bool denied = !verdict.denial.empty();
  const bool patched = !denied && !verdict.patch.empty();
  std::string body = R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":)";
  body.append(to_text(uid)).append(denied ? R"(,"allowed":false)" : R"(,"allowed":true)");
  if (patched) body.append(R"(,"patchType":"JSONPatch","patch":")").append(base64_encode(verdict.patch.text())) += '"';
  if (denied) {
    body += R"(,"status":)" + to_text({{"code", verdict.is_for_now ? 403 : 400},
                                       {"reason", verdict.is_for_now ? "Forbidden" : "BadRequest"},
                                       {"message", verdict.denial}});
  }
  if (!verdict.warnings.empty()) body += R"(,"warnings":)" + to_text(verdict.warnings);
  body += "}}";
  return {200, std::move(body), denied ? "denied" : patched ? "patched" : "allowed"};
}

}  // namespace

std::variant<Answer, Handoff> review_at(ReviewThread thread, Hook hook, std::string_view body, const Cache& cache,
                                        Time now) {
  const bool is_small = body.size() <= limit::kSmallJsonBytes;
  if (thread == ReviewThread::kPods && !is_small) return Handoff();
  // A parser keeps the memory of the largest document that it has read.
  thread_local JsonParser reused;
  std::optional<JsonParser> own;
  JsonParser& parser = is_small ? reused : own.emplace();
  JsonView document;
  ReviewRequest request;
  try {
    document = parser.try_parse(body);
    if (!document) document = parser.parse(within_limits(body));
    request = read_request(document);
    request.now = now;
  } catch (const InputError& error) {
    // An answer with no uid would be reported as a mismatch of uids, and hide the cause.
    return Answer{400, fmt::format("malformed AdmissionReview: {}\n", error.what()), "malformed"};
  }
  const auto verdict = judge(thread, hook, request, is_small, cache);
  if (!verdict) return Handoff{std::string(request.ns)};
  return write_answer(document["request"]["uid"].str(), *verdict);
}

Answer review(Hook hook, std::string_view body, const Cache& cache, Time now) {
  return std::get<Answer>(review_at(ReviewThread::kLargeRuns, hook, body, cache, now));
}

}  // namespace gangway
