// For namespaces that are only observed: what turning Gangway on would have done to the runs that are there.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/cluster_view.h"
#include "cli/terminal.h"

namespace gangway::cli {

struct Observation {
  // Runs that come out alike count together.
  struct Tally {
    int runs = 0;
    std::string example;
  };

  std::string ns;
  int runs = 0;
  // Such as "gang train of 5, in queue batch", and the finding that would refuse a run.
  std::map<std::string, Tally> gangs;
  std::map<std::string, Tally> refusals;
};

// Runs that have ended count too.
std::vector<Observation> observe(Session& session, const ClusterView& cluster);

// Each begins with an empty line.
std::string observations_as_text(std::span<const Observation> observations, const Style& style);
nlohmann::json observations_as_data(std::span<const Observation> observations);

}  // namespace gangway::cli
