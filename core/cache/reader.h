// The cache, for work that takes too long to hold its lock throughout. Safe from any thread.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "core/cache/cache.h"

namespace gangway {

// The runs that the calling thread has time for. core/model/run/limits.h says which are small.
enum class RunSize : std::uint8_t { kSmall, kAny };

// A CacheReader takes the read lock for each call, so its user must not hold that.
class CacheReader final : public Library {
 public:
  CacheReader(const Cache& cache, RunSize size) : cache_(cache), size_(size) {}

  // The result must not point into the cache.
  template <class Look>
  auto briefly(const Look& look) const {
    const auto lock = cache_.read_lock();
    return look(cache_);
  }
  [[nodiscard]] SiteCopy copy_site(std::string_view ns) const;
  // Throws LargeRun if the thread has no time to walk through `run`.
  void require_time_for(const Run& run) const;

  // These two throw LargeRun if the thread has no time to read what they find.
  [[nodiscard]] Document find(std::string_view kind, std::string_view ns, std::string_view name) const override;
  [[nodiscard]] std::vector<Document> parts(const RunRef& run) const override;
  [[nodiscard]] std::size_t allowance() const override;

  // What has been looked up: "<kind>/<namespace>/<name>" of templates, and "parts".
  std::set<std::string> take_references() { return std::move(references_); }

 private:
  void count(std::string reference, std::size_t bytes) const;

  const Cache& cache_;
  RunSize size_;
  mutable std::set<std::string> references_;
  mutable std::size_t bytes_ = 0;
};

}  // namespace gangway
