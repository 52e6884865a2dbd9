// What `gangway status` shows. It comes from the loop's own planner, run on what the caller can see.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/survey.h"
#include "cli/terminal.h"

namespace gangway::cli {

struct RunStatus {
  RunRef ref;
  Time created;
  // Running, Waiting, Paused, Ended, or Observed.
  std::string state;
  int running = 0;
  int waiting = 0;
  // Wait::why has the queue's present figures.
  std::vector<Wait> waits;
  std::vector<GangState> gangs;
  std::vector<ChildJob> jobs;
};

// The run named `wanted`; if that is empty, all that have not ended in namespaces that have opted in. The oldest first.
std::vector<RunStatus> status_of(const Survey& survey, std::string_view wanted, Time now);

// Why a wait for quota lasts, such as "needs 8 nvidia.com/gpu; queue team-a has 4 free". Otherwise Wait::why.
std::string explain(const Wait& wait, const Queues& queues, std::string_view ns);

std::string status_as_text(std::span<const RunStatus> runs, bool with_namespace, Time now, const Style& style);
std::string status_as_json(std::span<const RunStatus> runs);

}  // namespace gangway::cli
