// The steps of a steps template, or the tasks of a DAG, in one form.
#pragma once

#include <string>
#include <vector>

#include "core/base/json_view.h"

namespace gangway::argo {

struct Call {
  JsonView body;
  std::string name;
  // What Argo appends to the template's node name: `[1].train` or `.train`.
  std::string segment;
  // The step group's part of that. Empty in a DAG.
  std::string group;
  // Where it stands in its template.
  std::string pointer;
  std::string layer;
  // Indexes of the calls that come before it.
  std::vector<std::size_t> after;
  // Names that it depends on and that no task has.
  std::vector<std::string> undefined;
  // False for a task that the DAG's `target` leaves out.
  bool wanted = true;
};

std::size_t count_calls(JsonView body);
// `target` is the DAG's, with variables filled in.
std::vector<Call> calls_of(JsonView body, std::string_view target);

}  // namespace gangway::argo
