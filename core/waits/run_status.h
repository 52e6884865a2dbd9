// A run's status, as `gangway status` shows it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/run/run.h"
#include "core/model/stored/notice.h"
#include "core/waits/wait.h"

namespace gangway {

// A gang that has pods waiting or running, or has lost a member.
struct GangStatus {
  std::string title;
  std::string queue;
  int waiting = 0;
  int running = 0;
  int done = 0;
  int failed = 0;
  // nullopt until it is known.
  std::optional<int> size;
};

// A job that one of the run's steps has created.
struct ChildJob {
  std::string kind;
  std::string name;
  std::string run_uid;
  std::string queue;
  // Waiting, Running, Succeeded or Failed.
  std::string state;
  Time created;
  // Why it waits, if it does.
  Why why = wait::JobSuspended();
};

struct ExplainedWait {
  Wait wait;
  // With the queue's present figures.
  std::string message;
};

// The run waits in this ClusterQueue's line.
struct PlaceInLine {
  std::string cluster_queue;
  // nullopt until the leader has published one.
  std::optional<Notice> notice;
};

// What a run has in one ClusterQueue.
struct QueueUse {
  // By flavored().
  Resources held;
  // The highest of what waits.
  std::optional<int> priority;
};

struct RunStatus {
  RunRef ref;
  Time created;
  // Running, Waiting, Suspended, Paused, Ended or Observed.
  std::string state;
  int running = 0;
  int waiting = 0;
  std::vector<ExplainedWait> waits;
  std::vector<GangStatus> gangs;
  std::vector<ChildJob> jobs;
  std::vector<PlaceInLine> places;
  // By ClusterView::queue_name.
  std::map<std::string, QueueUse> uses;
  // Each as "<namespace>/<name>".
  std::vector<std::string> workloads;
  // Succeeded, Failed or Cancelled. Empty unless its engine has said how it ended.
  std::string outcome;
  RunResult result;
  // The name of the run that has taken its concurrency key.
  std::string cancelled_by;
};

}  // namespace gangway
