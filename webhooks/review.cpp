#include "webhooks/review.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json_limits.h"
#include "base/text.h"
#include "engines/engines.h"
#include "scheduling/jobs.h"
#include "webhooks/jobs.h"
#include "webhooks/pod_status.h"
#include "webhooks/pods.h"
#include "webhooks/runs.h"
#include "webhooks/validate.h"

namespace gangway {
namespace {

using webhooks::Request;
using webhooks::Verdict;

constexpr std::string_view kApiVersion = "admission.k8s.io/v1";

Request read_request(JsonView review) {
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

Verdict judge(Hook hook, const Request& request, const Cache& cache) {
  const bool creates = request.operation == "CREATE" && request.sub_resource.empty();
  if (!creates && request.operation != "UPDATE") return {};
  const auto api_version = request.object["apiVersion"].str();
  const auto kind = request.object["kind"].str();
  if (kind == "Pod" && api_version == "v1") {
    if (hook == Hook::kValidate) return {};
    if (creates) return webhooks::admit_pod(request, cache);
    return request.sub_resource == "status" ? webhooks::review_status(request, cache)
                                            : webhooks::ungate_with_kueue(request, cache);
  }
  if (cache.site(request.ns).ns.mode == Mode::kOff) return {};
  if (const auto known = find_kind(api_version, kind)) {
    if (hook == Hook::kValidate) return webhooks::validate(request, *known, cache);
    if (!known->api.is_run || known->engine->part_of(request.object)) return {};
    return creates ? webhooks::admit_run(request, *known->engine, cache)
                   : webhooks::keep_hold(request, *known->engine, cache);
  }
  const auto makes_helpers = [&](const Engine* engine) { return engine->makes_helpers(request.object); };
  if (hook == Hook::kMutate && creates && std::ranges::any_of(engines(), makes_helpers))
    return webhooks::admit_owner_of_helpers(request, cache);
  const JobKind* job = creates ? find_job_kind(api_version, kind, cache.config()) : nullptr;
  if (job == nullptr) return {};
  return hook == Hook::kMutate ? webhooks::admit_job(request, cache) : webhooks::check_job(request, *job);
}

Answer write_answer(std::string_view uid, const Verdict& verdict) {
  const bool denied = !verdict.denial.empty();
  const bool patched = !denied && !verdict.patch.empty();
  std::string more;
  if (patched) more = fmt::format(R"(,"patchType":"JSONPatch","patch":"{}")", base64_encode(verdict.patch.text()));
  if (denied) more = R"(,"status":)" + to_text({{"code", 400}, {"reason", "BadRequest"}, {"message", verdict.denial}});
  if (!verdict.warnings.empty()) more += R"(,"warnings":)" + to_text(verdict.warnings);
  auto body = fmt::format(R"({{"apiVersion":"{}","kind":"AdmissionReview","response":{{"uid":{},"allowed":{}{}}}}})",
                          kApiVersion, to_text(uid), !denied, more);
  return {200, std::move(body), denied ? "denied" : patched ? "patched" : "allowed"};
}

}  // namespace

Answer review(Hook hook, std::string_view body, const Cache& cache, Time now) {
  thread_local JsonParser parser;
  JsonView document;
  Request request;
  try {
    document = parser.try_parse(body);
    if (!document) document = parser.parse(within_limits(body));
    request = read_request(document);
    request.now = now;
  } catch (const InputError& error) {
    // An answer with no uid would be reported as a mismatch of uids, and hide the cause.
    return {400, fmt::format("malformed AdmissionReview: {}\n", error.what()), "malformed"};
  }
  const auto lock = cache.read_lock();
  return write_answer(document["request"]["uid"].str(), judge(hook, request, cache));
}

}  // namespace gangway
