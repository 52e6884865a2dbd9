// What `gangway plan` found, and the three ways of showing it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "cli/manifests.h"
#include "cli/terminal.h"
#include "core/advice/advise.h"

namespace gangway::cli {

struct Planned {
  const Manifest& manifest;
  Advice advice;
  RunPeak peak;
};

// The step's template could not be read, so not even whether the step makes pods is known.
inline bool is_unread(const Part& part) { return part.admission == Part::Admission::kNone && part.requests_are_open; }

std::string run_as_text(const Planned& plan, const Style& style);
nlohmann::json run_as_json(const Planned& plan);
// A subgraph of a flowchart. The names of its nodes start with `id`.
std::string run_as_mermaid(const Advice& advice, const std::string& id);

}  // namespace gangway::cli
