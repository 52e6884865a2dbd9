// What a pod says about why it does not start.
#pragma once

#include <memory>

#include "core/base/json_view.h"
#include "core/model/kubernetes/pod.h"

namespace gangway {

// For a pod that has neither our gate nor started. Null if it names no cause.
std::shared_ptr<const Hindrance> read_hindrance(JsonView pod);

}  // namespace gangway
