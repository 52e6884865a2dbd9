// Tekton Pipelines.
#pragma once

#include "core/model/run/engine.h"

namespace gangway::tekton {

const Engine& engine();

}  // namespace gangway::tekton
