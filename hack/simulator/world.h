// Runs, an engine and one ClusterQueue in simulated time. The order comes from the product's own Coordinator.
//
// Its Kueue is BestEffortFIFO, preempts lower priorities, and always acts before Gangway does.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/coordinator/coordinator.h"

namespace gangway::simulator {

struct Task {
  std::string template_name;
  Duration takes{};
  std::optional<Duration> declared;
  // Of all its pods together.
  Resources requests;
  bool is_gang = false;
  std::vector<std::size_t> after;
};

struct Job {
  Duration arrival{};
  int priority = 0;
  std::vector<Task> tasks;
  std::string submitter;
};

struct Setup {
  Resources quota;
  LineTerms terms;
  std::vector<Job> jobs;
  bool forecasts = false;
  // Otherwise every pod is enqueued as it is made, as under Kueue alone.
  bool has_line = true;
  std::optional<Duration> restarts_every;
};

struct Start {
  std::size_t job = 0;
  std::size_t task = 0;
  Time ready;
  Time at;
};

// The first range that was published during a wait.
struct Promise {
  Notice notice;
  Time kept_at;
};

struct Result {
  // For each job, from its arrival. nullopt if it never finished.
  std::vector<std::optional<Duration>> took;
  Duration makespan{};
  std::vector<Start> starts;
  std::vector<Promise> promises;
  std::vector<Time> restarts;
  int preemptions = 0;
  int recalls = 0;
  int notices = 0;
  // For how long something would have fit and did not start.
  Duration idle{};
  // The quota that it would have taken, in seconds of the whole queue.
  double idle_quota = 0;
};

Result simulate(const Setup& setup);

}  // namespace gangway::simulator
