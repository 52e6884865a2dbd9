#include "core/coordinator/locks/lock_table.h"

namespace gangway {

std::set<RunKey> LockTable::record(const RunKey& key, std::vector<LockShare> shares) {
  Part fresh;
  for (LockShare& share : shares) {
    // A half-made gang does both.
    if (share.kind != LockShare::Kind::kQueuedHolder) fresh.awaits.insert(share.lock);
    if (share.kind != LockShare::Kind::kWaiter) fresh.holds[share.lock].push_back(std::move(share));
  }
  const auto known = by_run_.extract(key);
  const Part old = known ? std::move(known.mapped()) : Part();
  for (const auto& entry : old.holds) remove(key, entry.first);
  for (const std::string& lock : old.awaits) remove(key, lock);

  std::set<RunKey> told;
  const auto tell_of_changes = [&](const Part& one, const Part& other) {
    for (const auto& [lock, held] : one.holds) {
      const auto users = by_lock_.find(lock);
      if (users != by_lock_.end() && (!other.holds.contains(lock) || other.holds.at(lock) != held))
        told.insert(users->second.waiters.begin(), users->second.waiters.end());
    }
  };
  tell_of_changes(old, fresh);
  tell_of_changes(fresh, old);
  for (const std::string& lock : fresh.awaits) {
    Users& users = by_lock_[lock];
    users.waiters.insert(key);
    if (!old.awaits.contains(lock) && !users.holders.empty()) told.insert(key);
  }
  for (const auto& entry : fresh.holds) by_lock_[entry.first].holders.insert(key);
  if (fresh != Part()) by_run_.emplace(key, std::move(fresh));
  return told;
}

void LockTable::remove(const RunKey& key, const std::string& lock) {
  Users& users = by_lock_[lock];
  users.holders.erase(key);
  users.waiters.erase(key);
  if (users.holders.empty() && users.waiters.empty()) by_lock_.erase(lock);
}

std::vector<LockShare> LockTable::seen_by(const RunKey& key) const {
  std::vector<LockShare> seen;
  const auto own = by_run_.find(key);
  if (own == by_run_.end()) return seen;
  for (const std::string& lock : own->second.awaits) {
    for (const RunKey& holder : by_lock_.at(lock).holders) {
      const auto& held = by_run_.at(holder).holds.at(lock);
      if (holder != key) seen.insert(seen.end(), held.begin(), held.end());
    }
  }
  return seen;
}

}  // namespace gangway
