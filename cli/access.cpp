#include "cli/access.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"

namespace gangway::cli {

kube::Response ask_if_allowed(Session& session, const std::string& ns, std::string_view account, const Access& access) {
  nlohmann::json review{{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SubjectAccessReview"}};
  review["spec"] = {{"user", fmt::format("system:serviceaccount:{}:{}", ns, account)},
                    {"groups", {"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + ns}}};
  review["spec"]["resourceAttributes"] = {{"verb", access.verb},
                                          {"group", access.group},
                                          {"resource", access.resource},
                                          {"subresource", access.subresource},
                                          {"namespace", access.ns}};
  return session.send(kube::post("/apis/authorization.k8s.io/v1/subjectaccessreviews", to_text(review)));
}

}  // namespace gangway::cli
