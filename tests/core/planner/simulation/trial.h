// Runs one case from its first submission until all has ended, and shrinks a case that fails.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "tests/core/planner/simulation/choices.h"

namespace gangway::simulation {

struct Case {
  std::uint32_t seed = 0;
  // As for Choices.
  std::map<std::string, std::size_t> limits;
  // Each number gives another order of events.
  std::uint32_t schedule = 0;
};

struct Outcome {
  // Empty if every promise was kept.
  std::string failure;
  std::map<std::string, Choices::Made> choices;
  // How often each kind of thing happened.
  std::map<std::string, int> seen;
};

Outcome simulate(const Case& trial);

// The smallest case that is found to fail as `failing` does, as its choices and then its failure.
std::string shrink(Case failing);

}  // namespace gangway::simulation
