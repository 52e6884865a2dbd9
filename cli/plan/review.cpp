// The webhooks, offline.
#include "webhooks/review.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/manifests.h"
#include "cli/terminal.h"
#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/engines/engines.h"

namespace gangway::cli {
namespace {

using nlohmann::json;

json review_of_creating(JsonView object, const std::string& ns) {
  json request{{"uid", "offline"}, {"operation", "CREATE"}, {"namespace", ns}, {"object", json::parse(object.dump())}};
  if (json& metadata = request["object"]["metadata"]; metadata.is_object() || metadata.is_null())
    metadata["namespace"] = ns;
  return {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", std::move(request)}};
}

json ask(Hook hook, const json& question, const Cache& cache) {
  const Answer answer = review(hook, to_text(question), cache);
  if (answer.result == "malformed") throw InputError(std::string(trim(answer.body)));
  return json::parse(answer.body);
}

// As the API server does it: the second hook sees the first one's patch.
json ask_both(json question, const Cache& cache) {
  json answer = ask(Hook::kMutate, question, cache);
  json& response = answer["response"];
  if (response["allowed"] != true) return answer;
  if (response.contains("patch")) {
    json& object = question["request"]["object"];
    object = object.patch(json::parse(base64_decode(response["patch"].get<std::string>()).value()));
  }
  json second = ask(Hook::kValidate, question, cache);
  if (second["response"]["allowed"] != true) return second;
  for (const json& warning : second["response"]["warnings"]) response["warnings"].push_back(warning);
  return answer;
}

}  // namespace

int review_command(const Flags& flags) {
  const auto input = read_manifests({&flags.file, 1});
  if (input.size() != 1)
    throw InputError(fmt::format("the input has {}, and a review is of one; pass others with --with",
                                 counted(std::ssize(input), "object")));
  const JsonView given = input.front().object;
  const bool bare = given["kind"].str() != "AdmissionReview";
  const JsonView object = bare ? given : given["request"]["object"];

  auto others = read_manifests(flags.files);
  std::string ns = (given["request"]["namespace"] ? given["request"] : object["metadata"])["namespace"].text();
  if (ns.empty()) ns = flags.ns.empty() ? first_namespace(others) : flags.ns;
  complete(others, ns, controller_of(object));
  Cache cache;
  cache.set_partial();
  cache.configure(read_config_file(flags.config));
  take_in(others, cache);
  print(indented(ask_both(bare ? review_of_creating(object, ns) : json::parse(given.dump()), cache)));
  return 0;
}

}  // namespace gangway::cli
