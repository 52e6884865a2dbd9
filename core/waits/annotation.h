// The two annotations for a run's first few waits. gangway.dev/waiting is for people, and has a line "<subject>: <why>"
// for each. gangway.dev/waits is for Gangway's commands, and has the same lines' subjects, reasons and queues as JSON.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/model/run/run.h"
#include "core/waits/wait.h"

namespace gangway {

// Waits that would read the same become one, such as those of a loop's steps. They are ordered by Reason.
std::vector<Wait> merge_waits(std::vector<Wait> waits);

struct WaitingAnnotation {
  struct Line {
    Reason reason;
    std::string text;
  };
  std::string text;
  std::string data;
  // The lines that the run does not have yet.
  std::vector<Line> added;
  // When a wait that is still too young to be written will have lasted long enough.
  std::optional<Time> due;
};

// `waits` are merged, and `current` is what the run says now.
WaitingAnnotation write_waiting(std::span<const Wait> waits, std::string_view current, Time now);

// For a caller who can see less than the loop can. Each line takes its times and counts from the caller's `own` wait of
// the same subject, if there is one.
std::vector<Wait> read_waiting(const Run& run, std::span<const Wait> own);

}  // namespace gangway
