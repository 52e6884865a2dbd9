// A run stays the same run when it comes back from a backup or an archive, and when its manifest replaces it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "webhooks/verdict.h"

namespace gangway::webhooks {

// As mark::kName for a new run: its name, or else the beginning of the name that it will get.
std::string name_mark(JsonView run);

// By the object's marks, whoever's they are.
std::optional<Time> first_submitted(JsonView object);

// For a new object that carries the past of a run: when that was submitted, and never later than `now`. A resubmission
// has the marks too, but another name.
std::optional<Time> original_of(JsonView run, const Engine& engine, Time now);

// A key's Lease goes once nobody wants the key, so a copy learns from the runs that have `ended` whether a newer one
// has had its key.
void note_newer_runs(const Run& copy, const Site& site, std::span<const std::shared_ptr<const Run>> ended,
                     Ledger& ledger);

// For a pod that comes back with no owner: renames it and takes it out of its run. Its engine would otherwise take it
// for the step's pod, and never hear of its deletion.
void set_aside(JsonView stray, const Engine& engine, JsonPatch& patch);

// For an update that drops Gangway's marks: the merge patch that brings them back, with what the engine needs.
nlohmann::json undo_replacement(const ReviewRequest& request, const Engine& engine);

}  // namespace gangway::webhooks
