// The values of `gangway plan -p`, put where each engine's own command would put them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <set>
#include <string>

#include "core/model/run/engine.h"

namespace gangway::cli {

using Parameters = std::map<std::string, std::string>;

// Gives a run, template or schedule those of `values` that it takes, itself or through what it refers to in `library`.
// Returns the names of all that it takes. Throws InputError if a value is not of its parameter's type.
std::set<std::string> set_parameters(nlohmann::json& object, const Parameters& values, const Library& library);

}  // namespace gangway::cli
