// The kinds of job that a step may create. Kueue queues them by itself once they carry a queue label.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_view.h"
#include "core/model/settings/config.h"

namespace gangway {

// The chart's webhook rules list the same.
std::span<const JobKind> built_in_jobs();

// Among the config's kinds and the built-in ones. Null if it is neither.
const JobKind* find_job_kind(std::string_view api_version, std::string_view kind, const Config& config);

// A pod template somewhere in a job's spec.
struct PodTemplate {
  std::string pointer;
  JsonView body;
};

// Each kind keeps them in a place of its own, but all have a `spec` with `containers`.
std::vector<PodTemplate> pod_templates_of(JsonView job);

}  // namespace gangway
