// Argo Workflows.
#pragma once

#include "core/model/run/engine.h"

namespace gangway::argo {

const Engine& engine();

}  // namespace gangway::argo
