// Keys that are due at some time. A key is there once, and its earliest time wins.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "controller/environment.h"

namespace gangway::controller {

class WorkQueue {
 public:
  void add(const std::string& key, Instant due);
  // Of those that are due, the earliest; of equals, the first added.
  std::optional<std::string> take(Instant now);
  [[nodiscard]] std::optional<Instant> next_due() const;

 private:
  using Turn = std::pair<Instant, std::uint64_t>;
  std::map<Turn, std::string> by_turn_;
  std::unordered_map<std::string, Turn> by_key_;
  std::uint64_t added_ = 0;
};

}  // namespace gangway::controller
