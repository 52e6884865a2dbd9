// Sends the Coordinator's requests to the API server.
#pragma once

#include "core/cache/cache.h"
#include "server/controller/environment.h"

namespace gangway::controller {

kube::Task<CoordinatorAnswer> answer_request(Environment& environment, const Cache& cache, CoordinatorRequest request);

}  // namespace gangway::controller
