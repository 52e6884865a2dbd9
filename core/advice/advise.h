// What is wrong with a run, template or schedule, or may surprise its author. The validating webhook and `gangway plan`
// both come here, so they cannot disagree.
#pragma once

#include <vector>

#include "core/advice/outline.h"
#include "core/model/kueue/queues.h"
#include "core/model/run/engine.h"
#include "core/model/run/finding.h"

namespace gangway {

struct Surroundings {
  Site site;
  const Library& library;
  const Queues& queues;
  // `queues` has all that the cluster has. Offline it has only what the files gave.
  bool complete = true;
  // For `gangway plan`: what the engine itself would refuse, such as a cycle, is an error. Otherwise it is a warning,
  // even with `strict`, since the engine's own defaults may supply what seems to be missing.
  bool checks_for_engine = false;
};

// The code of a note which says that a run was too large for some of the checks. It is shown at submission too.
inline constexpr std::string_view kAdviceLeftOut = "advice-left-out";

struct Advice {
  Run run;
  Outline outline;
  // The most severe first, and none twice. With `strict`, a run's warnings are errors.
  std::vector<Finding> findings;
};

// `kind` is the object's, and one of the engine's.
Advice advise(JsonView object, const Engine& engine, const ApiKind& kind, const Surroundings& surroundings);

// "<path>: <message>; <fix>", on one printable line.
std::string one_line(const Finding& finding, std::size_t max_bytes = 1024);

}  // namespace gangway
