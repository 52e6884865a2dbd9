// Where a run stands in a ClusterQueue's line, as the leader has written it on the run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.h"

namespace gangway {

struct TimeRange {
  Time earliest;
  Time latest;
  bool operator==(const TimeRange&) const = default;
};

// A range that ends later than five times its start, and two minutes after it, tells nobody when to come back.
bool is_narrow(const TimeRange& range, Time now);

// The run that has held for longest some of what a waiting run needs.
struct Predecessor {
  // Empty if it is in another namespace.
  std::string run;
  Time since;
  bool is_one_of_several = false;
  // A step of it has outlasted its history.
  bool is_late = false;
  bool operator==(const Predecessor&) const = default;
};

inline constexpr int kExactPositions = 10;

struct Notice {
  Time written;
  // From 1. Beyond kExactPositions it is rounded.
  int position = 0;
  // When the next of its steps is expected to start. nullopt if there is no basis for that.
  std::optional<TimeRange> start;
  // Something of it would fit now, but would delay a starved gang.
  bool held_back = false;
  // Only near the head of the line, and only in place of `start`.
  std::optional<Predecessor> after;
  bool operator==(const Notice&) const = default;
};

// By ClusterQueue.
using Notices = std::map<std::string, Notice, std::less<>>;

// What is damaged is left out.
Notices read_notices(std::string_view annotation);
// Empty if there are none.
std::string write_notices(const Notices& notices);

}  // namespace gangway
