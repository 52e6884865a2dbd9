// The Workloads that Gangway makes, and its changes to Workloads. Each function returns a request's body.
#pragma once

#include <string>
#include <string_view>

#include "base/json_view.h"
#include "base/time.h"
#include "model/run.h"
#include "model/workload.h"

namespace gangway {

std::string workload_object(const RunRef& run, const NewWorkload& workload);

// A JSON patch for the status of `current`, a Workload as it was just read. Empty if there is nothing to change.
std::string status_patch(JsonView current, StatusChange change, Time now);

// Merge patches.
std::string activation_patch(std::string_view uid);
std::string priority_patch(std::string_view uid, int priority);

}  // namespace gangway
