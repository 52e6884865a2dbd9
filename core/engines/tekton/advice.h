// Findings that come from how Tekton works, and from what it cannot do.
#pragma once

#include <vector>

#include "core/model/run/finding.h"
#include "core/model/settings/policy.h"

namespace gangway::tekton {

std::vector<Finding> advise(JsonView object, const Run& run, const Site& site);

}  // namespace gangway::tekton
