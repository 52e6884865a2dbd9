// The Workloads that Gangway makes, and its changes to Workloads. Each function returns a request's body.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "core/base/json_view.h"
#include "core/base/time.h"
#include "core/model/kueue/workload.h"
#include "core/model/run/run.h"

namespace gangway {

// For an object that Gangway makes for a run, and that is deleted with it.
nlohmann::json metadata_owned_by(const RunRef& run, std::string_view name);

std::string workload_object(const RunRef& run, const NewWorkload& workload);

// A JSON patch for the status of `current`, a Workload as it was just read. Empty if there is nothing to change.
std::string status_patch(JsonView current, StatusChange change, Time now);

// Merge patches.
// The stored Workload keeps its pod sets if `workload` has none.
std::string update_patch(std::string_view uid, std::string_view version, const NewWorkload& workload);
// For the status. `pods` has a count for each pod set that has given any back.
std::string reclaim_patch(std::string_view uid, std::string_view version, const std::map<std::string, int>& pods);
std::string job_patch(std::string_view uid, JobChange change);
std::string priority_patch(std::string_view uid, int priority);

}  // namespace gangway
