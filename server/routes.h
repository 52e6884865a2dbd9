// What Gangway's two listeners answer.
#pragma once

#include "inventory/inventory.h"
#include "server/listener.h"
#include "server/metrics.h"

namespace gangway::server {

// POST /mutate and POST /validate.
HttpResponse route_review(const HttpRequest& request, const Inventory& inventory, Metrics& metrics);

// GET /metrics, /healthz and /readyz. `unready` is why the replica should get no reviews, or empty.
HttpResponse route_health(const HttpRequest& request, const Metrics& metrics, std::string_view unready);

}  // namespace gangway::server
