#include "webhooks/namespaces.h"

#include <nlohmann/json.hpp>

#include "core/model/stored/names.h"

namespace gangway::webhooks {

Verdict note_leaving(const ReviewRequest& request, const Cache& cache) {
  const JsonView metadata = request.object["metadata"];
  // `gangway release` takes the label off, so that nothing is held again.
  const bool is_leaving = read_namespace(request.object).mode != Mode::kOn &&
                          request.field_manager != mark::kFieldManager &&
                          cache.has_runs_under_way(metadata["name"].str());
  Verdict verdict;
  verdict.patch.merge(request.object,
                      {{"metadata", {{"labels", {{mark::kLeaving, is_leaving ? nlohmann::json("true") : nullptr}}}}}});
  if (is_leaving && !request.old_object["metadata"]["labels"][mark::kLeaving])
    verdict.warnings = {"its new runs are no longer queued, and those that are under way finish under Gangway"};
  return verdict;
}

}  // namespace gangway::webhooks
