// An AdmissionReview in, its answer out. It reads the cache, and writes nothing anywhere, so a dry run needs no
// special care.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "core/cache/cache.h"

namespace gangway {

enum class Hook : std::uint8_t { kMutate, kValidate, kTimeouts };
// By Hook. Each is served at "/<name>".
inline constexpr std::array<std::string_view, 3> kHookNames{"mutate", "validate", "timeouts"};

struct Answer {
  // 200 with an AdmissionReview, or 400 with the cause as plain text.
  int status = 200;
  std::string body;
  // For metrics: allowed, patched, denied or malformed.
  std::string_view result;
};

// The threads that reviews pass through, each of which has time for more than the one before.
enum class ReviewThread : std::uint8_t {
  // Only what takes the same time for any run, and only small requests.
  kPods,
  kSmallRuns,
  kLargeRuns,
};

// The review is for the next thread.
struct Handoff {
  // Empty if the request was too large to read.
  std::string ns;
};

// These take the cache's read lock, but never for long.
std::variant<Answer, Handoff> review_at(ReviewThread thread, Hook hook, std::string_view body, const Cache& cache,
                                        Time now = wall_clock());
// However long it takes.
Answer review(Hook hook, std::string_view body, const Cache& cache, Time now = wall_clock());

}  // namespace gangway
