// Which runs, pods and Workloads the server keeps. Most of a cluster's may be none of Gangway's business.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "core/cache/cache.h"

namespace gangway {

// A namespace is of interest from when it opts in, or one of its objects shows Gangway's marks, until it is deleted.
class Sieve {
 public:
  // Is told when objects that were left out of the cache are wanted after all.
  using Missed = std::function<void(const Source& source, const std::string& ns)>;
  Sieve(Cache& cache, Missed missed) : cache_(cache), missed_(std::move(missed)) {}

  // As Cache's.
  void apply(const Source& source, JsonView object);
  void forget(const Source& source, const std::string& key);

 private:
  void take_interest(std::string_view ns);

  Cache& cache_;
  Missed missed_;
  std::set<std::string, std::less<>> of_interest_;
  // By namespace.
  std::map<std::string, std::set<const Source*>, std::less<>> left_out_;
};

}  // namespace gangway
