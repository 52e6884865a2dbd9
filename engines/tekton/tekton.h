// Tekton Pipelines.
#pragma once

#include "model/engine.h"

namespace gangway::tekton {

const Engine& engine();

}  // namespace gangway::tekton
