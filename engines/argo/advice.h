// Findings that come from how Argo works.
#pragma once

#include <vector>

#include "model/finding.h"
#include "model/policy.h"

namespace gangway::argo {

std::vector<Finding> advise(JsonView object, const Run& run, const Site& site);

}  // namespace gangway::argo
