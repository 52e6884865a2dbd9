// Refuses runs and templates that can never work, and warns about what may surprise.
#pragma once

#include "core/engines/engines.h"
#include "webhooks/verdict.h"

namespace gangway::webhooks {

Verdict validate(const ReviewRequest& request, const EngineKind& kind, const CacheReader& reader);

}  // namespace gangway::webhooks
