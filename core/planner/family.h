// What ties a run to the one that started it, and to those that it has started.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/claims/maker.h"
#include "core/coordinator/keys/contender.h"

namespace gangway {

// A run that this one has started, together with all that it has started in turn.
struct Child {
  RunKey run;
  std::string name;
  // As Maker::step.
  std::optional<std::string> step;
  bool is_under_way = false;
  // Some of its pods or jobs run, or could start at any moment.
  bool is_at_work = false;
};

struct Family {
  std::vector<Child> children;
  // The UIDs of its own slots under which pods of its children may run now.
  std::set<std::string> borrowed;
  // When the last of its children ended. Time::max() while one is under way.
  Time children_ended;

  // The runs that have started it, from the nearest.
  std::vector<keys::Lender> makers;
  // The slots that those hold for it.
  Resources lent;
  // The Workloads of such slots that have been evicted, and wait for its pods to stop.
  std::vector<const Workload*> recalled;
  // One of those runs has a step that holds quota, and that may be waiting for this run.
  bool makers_hold_quota = false;
  std::optional<Pause> makers_pause;
  // Why the run is to end with one of them. Empty if it is not.
  std::string makers_cancellation;
  std::string cancelled_by;

  // Call for each of those, from the nearest. `mark` is what names it on the run that it has started.
  void add_maker(const Run& maker, const Maker& mark);
};

}  // namespace gangway
