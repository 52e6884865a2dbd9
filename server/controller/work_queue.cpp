#include "server/controller/work_queue.h"

namespace gangway::controller {

void WorkQueue::add(const RunKey& key, Instant due) {
  const Turn turn{due, added_++};
  const auto [entry, fresh] = by_key_.try_emplace(key, turn);
  if (!fresh) {
    if (entry->second.first <= due || coming_.erase(entry->second) == 0) return;
    entry->second = turn;
  }
  coming_.emplace(turn, key);
}

std::optional<RunKey> WorkQueue::take(Instant now) {
  while (!coming_.empty() && coming_.begin()->first.first <= now) {
    RunKey key = std::move(coming_.extract(coming_.begin()).mapped());
    const auto [line, fresh] = lines_.try_emplace(namespace_of(key));
    if (fresh) namespaces_.push_back(line->first);
    line->second.push_back(std::move(key));
  }
  if (namespaces_.empty()) return std::nullopt;
  const auto line = lines_.find(namespaces_.front());
  namespaces_.pop_front();
  RunKey key = std::move(line->second.front());
  line->second.pop_front();
  by_key_.erase(key);
  if (line->second.empty()) {
    lines_.erase(line);
  } else {
    namespaces_.push_back(line->first);
  }
  return key;
}

std::optional<Instant> WorkQueue::next_due() const {
  if (!namespaces_.empty()) return by_key_.at(lines_.at(namespaces_.front()).front()).first;
  return coming_.empty() ? std::nullopt : std::optional(coming_.begin()->first.first);
}

}  // namespace gangway::controller
