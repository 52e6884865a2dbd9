// Asks the API server what a ServiceAccount may do.
#pragma once

#include <string>

#include "cli/session.h"

namespace gangway::cli {

struct Access {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string ns;
  auto operator<=>(const Access&) const = default;
};

// A good response is a SubjectAccessReview.
kube::Response ask_if_allowed(Session& session, const std::string& ns, std::string_view account, const Access& access);

}  // namespace gangway::cli
