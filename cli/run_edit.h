// What the commands that change a run have in common.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <string>

#include "cli/session.h"
#include "core/model/settings/policy.h"

namespace gangway::cli {

// The run was deleted after it had been listed.
class RunGone : public InputError {
 public:
  using InputError::InputError;
};

// Writes the merge patch that `patch_for` makes of the run as it is now, and starts again if the run changes meanwhile.
// False if that patch was null.
bool edit_run(Session& session, const RunRef& run, const std::function<nlohmann::json(JsonView)>& patch_for);

// Throws InputError unless Gangway queues the namespace's steps.
void require_opted_in(const Snapshot& snapshot);

// "Workflow train", or "Workflow team-a/train"
std::string title_of(const RunRef& run, bool with_namespace);

}  // namespace gangway::cli
