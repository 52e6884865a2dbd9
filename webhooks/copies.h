// A run stays the same run when it comes back from a backup or an archive, and when its manifest replaces it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// As mark::kName for a new run: its name, or else the beginning of the name that it will get.
std::string name_mark(JsonView run);

// For a new object that carries the past of a run: when that was submitted, and never later than `now`. A resubmission
// has the marks too, but another name.
std::optional<Time> original_of(JsonView run, const Engine& engine, Time now);

// For an update that drops Gangway's marks: the merge patch that brings them back, with what the engine needs.
nlohmann::json undo_replacement(const ReviewRequest& request, const Engine& engine);

}  // namespace gangway::webhooks
