#include "core/cache/reader.h"

#include <fmt/format.h>

#include "core/model/run/limits.h"

namespace gangway {

SiteCopy CacheReader::copy_site(std::string_view ns) const {
  return briefly([&](const Cache& cache) { return cache.copy_site(ns); });
}

void CacheReader::require_time_for(const Run& run) const {
  if (size_ == RunSize::kSmall && run.is_large()) throw LargeRun();
}

Library::Document CacheReader::find(std::string_view kind, std::string_view ns, std::string_view name) const {
  Document found = briefly([&](const Cache& cache) { return cache.find(kind, ns, name); });
  count(fmt::format("{}/{}/{}", kind, ns, name), found ? found->size() : 0);
  return found;
}

std::vector<Library::Document> CacheReader::parts(const RunRef& run) const {
  auto found = briefly([&](const Cache& cache) { return cache.parts(run); });
  std::size_t bytes = 0;
  for (const Document& part : found) bytes += part->size();
  count("parts", bytes);
  return found;
}

std::size_t CacheReader::allowance() const { return size_ == RunSize::kSmall ? limit::kSmallTreeBytes : SIZE_MAX; }

void CacheReader::count(std::string reference, std::size_t bytes) const {
  if (references_.insert(std::move(reference)).second) bytes_ += bytes;
  if (size_ == RunSize::kSmall && bytes_ > limit::kSmallLibraryBytes) throw LargeRun();
}

}  // namespace gangway
