#include "webhooks/validate.h"

namespace gangway::webhooks {

Verdict validate(const Request& /*request*/, const EngineKind& /*kind*/, const Inventory& /*inventory*/) { return {}; }

}  // namespace gangway::webhooks
