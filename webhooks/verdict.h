// What each hook is asked, and what it answers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_patch.h"
#include "core/base/json_view.h"
#include "core/base/time.h"
#include "core/cache/cache.h"
#include "core/cache/reader.h"

namespace gangway::webhooks {

struct ReviewRequest {
  std::string_view operation;
  std::string_view sub_resource;
  std::string_view ns;
  JsonView object;
  // Absent on CREATE.
  JsonView old_object;
  JsonView user;
  // kubectl names one, and so do we. Most controllers do not.
  std::string_view field_manager;
  Time now;
};

struct Verdict {
  JsonPatch patch;
  // Not empty refuses the request.
  std::string denial;
  std::vector<std::string> warnings;
  // The denial has the form of a ResourceQuota's, after which an engine tries again.
  bool is_for_now = false;
};

}  // namespace gangway::webhooks
