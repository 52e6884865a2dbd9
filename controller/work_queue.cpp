#include "controller/work_queue.h"

namespace gangway::controller {

void WorkQueue::add(const std::string& key, Instant due) {
  const Turn turn{due, added_++};
  const auto [entry, fresh] = by_key_.try_emplace(key, turn);
  if (!fresh) {
    if (entry->second.first <= due) return;
    by_turn_.erase(std::exchange(entry->second, turn));
  }
  by_turn_.emplace(turn, key);
}

std::optional<std::string> WorkQueue::take(Instant now) {
  if (by_turn_.empty() || by_turn_.begin()->first.first > now) return std::nullopt;
  std::string key = std::move(by_turn_.extract(by_turn_.begin()).mapped());
  by_key_.erase(key);
  return key;
}

std::optional<Instant> WorkQueue::next_due() const {
  return by_turn_.empty() ? std::nullopt : std::optional(by_turn_.begin()->first.first);
}

}  // namespace gangway::controller
