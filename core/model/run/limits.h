// How large a run may be. docs/performance.md says why, and what happens beyond each.
#pragma once

#include <cstddef>

namespace gangway::limit {

// In one DAG, list of steps or pipeline. etcd's 1.5 MiB hold fewer than 50,000 tasks that have only a name.
inline constexpr std::size_t kTasksInGraph = 50'000;
// Steps, loops and graphs that are foreseen. Further ones are read once their engine has started them.
inline constexpr int kStepsAhead = 50'000;
// Foreseeing steps also stops once their parameters, filled-in text and dependencies come to this.
inline constexpr std::size_t kBytesAhead = std::size_t{128} << 20;
// Of the values that are put in place of variables, against parameters that double at each level. Past it, variables
// count as not known.
inline constexpr std::size_t kBytesFilled = std::size_t{16} << 20;
// What one dependency takes, in the tree and in the search for the peak.
inline constexpr std::size_t kDependencyBytes = 128;
// Where steps depend on a whole group, some dependencies past this many are left out. That can only raise a peak.
inline constexpr std::size_t kImpliedDependencies = 500'000;
// Templates that call templates. Argo itself stops at 100.
inline constexpr std::size_t kNesting = 128;
// Of one run's tree.
inline constexpr std::size_t kTreeBytes = std::size_t{64} << 20;

// A run is small if its JSON and its tree are within these, which is some 300 steps. Reading and planning it then take
// a millisecond or two. Any other is large, and is left to threads that no small run waits for.
inline constexpr std::size_t kSmallJsonBytes = std::size_t{128} << 10;
inline constexpr std::size_t kSmallTreeBytes = std::size_t{128} << 10;
inline constexpr std::size_t kSmallRunPods = 300;
// Of all the objects that it refers to.
inline constexpr std::size_t kSmallLibraryBytes = std::size_t{512} << 10;

}  // namespace gangway::limit
