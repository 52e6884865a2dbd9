// What `gangway plan` found, and the three ways of showing it.
#pragma once

#include <span>
#include <string>

#include "cli/manifests.h"
#include "cli/plan/parameters.h"
#include "cli/terminal.h"
#include "core/advice/advise.h"

namespace gangway::cli {

struct Planned {
  const Manifest& manifest;
  Advice advice;
  RunPeak peak;
};

// For each run, template and schedule among `manifests`, as if it were submitted now beside all the others.
// `ns`, if given, is for those that name no namespace. Throws InputError for a parameter that none of them takes.
std::vector<Planned> plan_manifests(std::span<Manifest> manifests, Config config, const std::string& ns,
                                    const Parameters& parameters);

// Its template could not be read, so not even whether it makes pods is known.
inline bool is_unread(const Part& part) { return part.admission == Part::Admission::kNone && part.requests_are_open; }

std::string plan_as_text(std::span<const Planned> plans, const Style& style);
std::string plan_as_json(std::span<const Planned> plans);
std::string plan_as_mermaid(std::span<const Planned> plans);

}  // namespace gangway::cli
