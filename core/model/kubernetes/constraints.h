// Where a template's pod may run, and at what priority, with its engine's variables filled in.
#pragma once

#include <span>

#include "core/base/json_view.h"
#include "core/model/run/run.h"

namespace gangway {

// Sets the node constraints and the priority class of `spec`, each field from the first of `pod_specs` that has it.
// An entry with a variable that `fill` does not know is left out, and sets Template::constraints_are_open.
void read_constraints(std::span<const JsonView> pod_specs, const Substitute& fill, Template& spec);

}  // namespace gangway
