// An AdmissionReview in, its answer out. It reads the cache, and writes nothing anywhere, so a dry run needs no
// special care.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cache/cache.h"

namespace gangway {

enum class Hook : std::uint8_t { kMutate, kValidate };

struct Answer {
  // 200 with an AdmissionReview, or 400 with the cause as plain text.
  int status = 200;
  std::string body;
  // For metrics: allowed, patched, denied or malformed.
  std::string_view result;
};

// Takes the cache's read lock.
Answer review(Hook hook, std::string_view body, const Cache& cache, Time now = wall_clock());

}  // namespace gangway
