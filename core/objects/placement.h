// The gang schedulers: the group object that each reads, and the pod fields that name it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/json_view.h"
#include "core/model/run/run.h"
#include "core/model/settings/config.h"

namespace gangway {

class PodEdit;

struct GroupApi {
  Placement placement;
  std::string_view group;
  std::string_view version;
  std::string_view kind;
  std::string_view plural;
  // False if the count can change only with a new object.
  bool resizable = true;
};

// Every API that we can write, the preferred ones first.
std::span<const GroupApi> group_apis();
// Null if there is no such version.
const GroupApi* find_group_api(Placement placement, std::string_view version);

// `priority_class` is the members' own PriorityClass, if they name one.
std::string group_object(const GroupApi& api, const RunRef& run, std::string_view name, int count,
                         std::string_view priority_class = {});
// The merge patch that has a group object of a resizable API want `count` pods.
std::string resize_patch(const GroupApi& api, int count);
// How many pods a group object wants scheduled together.
int group_minimum(JsonView object);

// The fields cannot be set once the pod exists.
void join_group(PodEdit& edit, const GroupApi& api, std::string_view name, const Config& config);
// Empty if the pod names no group.
std::string scheduler_group_of(JsonView pod);
// Whether the pod names a group of that API's scheduler.
bool names_group_of(JsonView pod, const GroupApi& api);

}  // namespace gangway
