// Keys that are due at some time. A key is there once, and its earliest time wins.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/cache/cache.h"
#include "server/controller/environment.h"

namespace gangway::controller {

class WorkQueue {
 public:
  void add(const RunKey& key, Instant due);
  // One that is due. Namespaces take turns, and within each the earliest goes first; of equals, the first added.
  std::optional<RunKey> take(Instant now);
  [[nodiscard]] std::optional<Instant> next_due() const;

 private:
  using Turn = std::pair<Instant, std::uint64_t>;
  std::unordered_map<RunKey, Turn> by_key_;
  // A key is in `coming_` until a take finds it due, and then in its namespace's line.
  std::map<Turn, RunKey> coming_;
  std::map<std::string, std::deque<RunKey>> lines_;
  std::deque<std::string> namespaces_;
  std::uint64_t added_ = 0;
};

}  // namespace gangway::controller
