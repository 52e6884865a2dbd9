#include "cli/run_edit.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/base/json_patch.h"
#include "core/engines/engines.h"
#include "kube/informer/informer.h"

namespace gangway::cli {

bool edit_run(Session& session, const RunRef& run, const std::function<nlohmann::json(JsonView)>& patch_for) {
  const auto path = resource_of(find_kind(run.api_version, run.kind).value().api).object(run.ns, run.name);
  for (int tries = 1;; ++tries) {
    kube::Response response = session.send(kube::get(path));
    if (response.ok()) {
      JsonParser parser;
      const JsonView object = kube::parse_leniently(parser, response.body);
      if (object["metadata"]["uid"].str() != run.uid)
        throw RunGone(fmt::format("{} has just been replaced by another run", run.name));
      nlohmann::json patch = patch_for(object);
      if (patch.is_null()) return false;
      patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].str();
      response = session.send(kube::patch(path, kube::Patch::kMerge, to_text(patch)));
    }
    if (response.ok()) return true;
    if (response.status == kube::kNotFound) throw RunGone(response.message());
    if (response.status != kube::kConflict || tries == kMostTries) throw InputError(response.message());
  }
}

void require_opted_in(const Snapshot& snapshot) {
  if (snapshot.site.is_on_for(snapshot.run)) return;
  throw InputError(fmt::format("Gangway holds nothing in namespace {}, which lacks the label gangway.dev/enabled=true",
                               snapshot.run->ref.ns));
}

std::string title_of(const RunRef& run, bool with_namespace) {
  return fmt::format("{} {}{}", run.kind, with_namespace ? run.ns + "/" : "", run.name);
}

}  // namespace gangway::cli
