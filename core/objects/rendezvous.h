// What lets a gang's members find each other: their containers' variables, and the Service of their rank 0.
#pragma once

#include <string>
#include <string_view>

#include "core/base/json_patch.h"
#include "core/model/run/engine.h"

namespace gangway {

// A container's variables cannot change, and ranks may be known late. So these read annotations, which the pod gets
// before it starts.
void add_variables(JsonPatch& patch, JsonView pod, const Engine& engine, Rendezvous rendezvous);

// A headless Service for the pod whose mark::kLeaderOf is `gang`.
std::string service_object(const RunRef& run, std::string_view name, std::string_view gang);

}  // namespace gangway
