#include "core/cache/sieve.h"

#include <algorithm>

#include "core/model/stored/marks.h"
#include "core/objects/fields.h"

namespace gangway {
namespace {

// Gangway must clear these, even after the namespace has opted out.
bool shows_our_marks(const Source& source, JsonView metadata) {
  if (source.role == Source::Role::kPod) return static_cast<bool>(metadata["labels"][mark::kManaged]);
  const auto has = [&](std::string_view key) { return static_cast<bool>(metadata["annotations"][key]); };
  if (source.role == Source::Role::kWorkload) return tag_in(metadata["name"].str()) || has(mark::kPaused);
  return std::ranges::any_of(mark::kWith<mark::kKeptByLoop>, has);
}

// A run of ours may be waiting for it to stop.
bool is_evicted_pod(const Source& source, JsonView object) {
  return source.role == Source::Role::kPod && true_condition(object, "TerminationTarget");
}

}  // namespace

void Sieve::apply(const Source& source, JsonView object) {
  const JsonView metadata = object["metadata"];
  if (source.role == Source::Role::kNamespace && !read_namespace(object).is_left_alone())
    take_interest(metadata["name"].str());
  if (source.role < Source::Role::kRun) return cache_.apply(source, object);

  const auto ns = metadata["namespace"].str();
  if (!of_interest_.contains(ns) && shows_our_marks(source, metadata)) take_interest(ns);
  // An object can be ahead of its namespace.
  if (of_interest_.contains(ns) || cache_.find_namespace(ns) == nullptr || is_evicted_pod(source, object))
    return cache_.apply(source, object);
  left_out_[std::string(ns)].insert(&source);
  cache_.leave_out(source, object);
}

void Sieve::forget(const Source& source, const std::string& key) {
  cache_.forget(source, key);
  if (source.role != Source::Role::kNamespace) return;
  of_interest_.erase(key.substr(1));
  left_out_.erase(key.substr(1));
}

void Sieve::take_interest(std::string_view ns) {
  const std::string& name = *of_interest_.emplace(ns).first;
  const auto left_out = left_out_.extract(name);
  if (!left_out) return;
  for (const Source* source : left_out.mapped()) missed_(*source, name);
}

}  // namespace gangway
