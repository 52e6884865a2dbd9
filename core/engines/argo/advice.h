// Findings that come from how Argo works.
#pragma once

#include <vector>

#include "core/model/run/finding.h"
#include "core/model/settings/policy.h"

namespace gangway::argo {

std::vector<Finding> advise(JsonView object, const Run& run, const Site& site);

}  // namespace gangway::argo
