// What `gangway status` shows. It comes from the loop's own planner, run on what the caller can see.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"

namespace gangway::cli {

// The run named `wanted`; if that is empty, all that have not ended in namespaces that have opted in. The oldest first.
std::vector<RunStatus> status_of(const ClusterView& cluster, std::string_view wanted, Time now);

// Of a run that has ended, which needs no plan.
RunStatus status_of_ended(const Run& run);

// The run that has cancelled it, or else its engine's message.
std::string outcome_words(const RunStatus& run);
std::string status_as_text(std::span<const RunStatus> runs, bool with_namespace, Time now, const Style& style);
nlohmann::json status_as_data(std::span<const RunStatus> runs);
std::string status_as_json(std::span<const RunStatus> runs);

}  // namespace gangway::cli
