// An action as the API requests that carry it out. No I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/cache/sources.h"
#include "core/planner/actions.h"
#include "kube/client/message.h"

namespace gangway::controller {

// What a plan's actions are about. It is a copy, since the cache moves on while they are carried out.
struct Context {
  RunRef run;
  std::string run_version;
  Hold hold = Hold::kNone;
  std::map<Placement, std::string> schedulers;
};

// Requests on one object, each sent only if the one before has succeeded.
struct Write {
  // The cache that will show the result, if one will, and the object's name there.
  std::optional<Source::Role> cache;
  std::string name;
  std::vector<kube::Request> requests;
  // If set, the object at `read_first` is read, and this makes the requests from it. It is absent if there is none.
  std::string read_first;
  std::function<std::vector<kube::Request>(JsonView)> from_current;
};

// Has no requests for a RecordEvent.
Write write_for(const Action& action, const Context& context, Time now);

}  // namespace gangway::controller
