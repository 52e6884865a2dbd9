// How Argo reads the status of a step's pod.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/base/json_view.h"
#include "core/model/kubernetes/pod.h"

namespace gangway::argo {

// Fills in what `origin` says of how the pod has ended.
void read_ending(JsonView pod, Origin& origin);

// As Engine::is_steps_own.
bool is_steps_own(JsonView pod, std::string_view container);

// As Engine::failed_status.
nlohmann::json failed_status(JsonView stored, JsonView written, const Stop& stop, Time now);

}  // namespace gangway::argo
