// The kinds of object that Gangway reads.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/model/run/engine.h"

namespace gangway {

struct Source {
  enum class Role : std::uint8_t {
    kNamespace,
    kLimitRange,
    kTemplate,
    kLocalQueue,
    kClusterQueue,
    kCohort,
    kFlavor,
    kAdmissionCheck,
    kWorkloadPriority,
    kPodPriority,
    kRuntimeClass,
    kRun,
    kPod,
    kWorkload,
  };
  Role role;
  ApiKind api;
  // For runs and templates.
  const Engine* engine = nullptr;
  // A label selector.
  std::string_view selector;
};

// What runs depend on comes before them. Pods have one source for each of the engines' selectors.
std::span<const Source> sources();

// The first source of that kind, whatever its version. Null if there is none.
const Source* find_source(std::string_view api_version, std::string_view kind);

}  // namespace gangway
