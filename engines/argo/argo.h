// Argo Workflows.
#pragma once

#include "model/engine.h"

namespace gangway::argo {

const Engine& engine();

}  // namespace gangway::argo
